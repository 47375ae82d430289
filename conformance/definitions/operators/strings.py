"""Operators on strings."""

from opconform.definitions.registry import define

define("RegexFullMatch", always_stated=["pattern"])
