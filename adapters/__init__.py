"""Lowerings and runners. These names are the interface for a backend of your own."""

from opconform.adapters.adapter import Adapter, NoLowering, Option, Program

__all__ = ["Adapter", "NoLowering", "Option", "Program"]
