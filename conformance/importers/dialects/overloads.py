"""Binds a call's arguments to the names of whichever signature of an API they fit."""

from collections.abc import Callable, Sequence
from typing import Any

from opconform.importers.evaluator import numbers
from opconform.importers.evaluator.arguments import integers
from opconform.importers.evaluator.values import Braces, Symbol, Value, Vec, known
from opconform.importers.limits import MISUSE, Unreadable
from opconform.importers.operation import Operation

Translator = Callable[..., Operation]


def to_python(value: Value) -> Any:
    """An enumerator as its name, a number as int or float, and a sequence as a list of ints."""
    if isinstance(known(value), Symbol):
        return value.name
    if isinstance(value, Vec | Braces):
        return integers(value)
    return numbers.to_python(value) if numbers.is_number(value) else value


def bind(signatures: Sequence[str], args: Sequence[Any]) -> dict[str, Any]:
    """In a signature `name:s` is an enumerator, `name:4` a list of 4, and `name` a number.

    What follows `/` is optional.
    """
    for signature in signatures:
        required, _, optional = signature.partition("/")
        parameters = [word.partition(":")[::2] for word in (required + optional).split()]
        pairs = list(zip(parameters, args, strict=False))
        fits = all(kind == _kind(value) for (_, kind), value in pairs)
        if fits and len(required.split()) <= len(args) <= len(parameters):
            return {name: value for (name, _), value in pairs}
    raise Unreadable("calls an overload that is not understood")


def _kind(value: Any) -> str:
    return "s" if isinstance(value, str) else str(len(value)) if isinstance(value, list) else ""


def apply(translator: Translator, *args: Any, **named: Any) -> Operation:
    """A table's entry raises Python's own errors on operands that its operator never takes."""
    try:
        return translator(*args, **named)
    except MISUSE:
        raise Unreadable("passes operands that are not understood") from None
