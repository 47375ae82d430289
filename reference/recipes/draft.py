"""A generated case before its values are drawn. Drafts are cheap, so that selecting is."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, Literal, get_args

from opconform.model.case import Activation, Quant
from opconform.model.dtypes import NAMES, Array, Shape, dtype_hint
from opconform.reference.recipes.randomness import Random

Tag = Literal[
    "basic",
    # shapes
    "scalar",
    "empty",
    "high-rank",
    "broadcast",
    "boundary",
    "long",
    "model-size",
    # values
    "inf",
    "nan",
    "negative-zero",
    "large",
    "tiny",
    "ties",
    "saturation",
    "all-negative",
    "integer-limits",
    # form
    "attributes",
    "defaults",
    "negative-axis",
    "negative-index",
    "optional",
    "const",
    "quantised",
    "invalid",
]
TAGS: tuple[Tag, ...] = get_args(Tag)


@dataclass(slots=True)
class Fill:
    """An input. `draw` returns values of any type that converts to `dtype`."""

    dtype: str
    shape: Shape
    draw: Callable[[Random], Array]
    const: bool | None = None  # None: const if it steers shape
    quant: Quant | None = None

    def as_const(self, const: bool = True) -> "Fill":
        return replace(self, const=const)

    def then(self, change: Callable[[Array], Array]) -> "Fill":
        return replace(self, draw=lambda random: change(self.draw(random)))


@dataclass(slots=True)
class Draft:
    """Its id is generated/<operator>/<dtype>/<name>, and its values depend on that id alone."""

    dtype: str
    name: str
    inputs: Sequence[Fill | None]
    attrs: Mapping[str, Any] = field(default_factory=dict)
    tags: Sequence[Tag] = field(default=("basic",), kw_only=True)
    # The outputs' dtypes, with None to omit one. By default there is one output, of `dtype`.
    gives: Sequence[str | None] | None = field(default=None, kw_only=True)
    # The case gets the first opset, from this one or the default one on, whose schema takes it.
    opset: int | None = field(default=None, kw_only=True)
    quant: Quant | None = field(default=None, kw_only=True)  # of the first output
    activation: Activation | None = field(default=None, kw_only=True)
    expect_error: bool = field(default=False, kw_only=True)


def check_draft(draft: object) -> None:
    """For users' drafts, whose slips would otherwise show far from their cause."""
    if not isinstance(draft, Draft):
        raise TypeError("a recipe yields one Draft at a time; use `yield from` for several")
    if not all(isinstance(fill, Fill | None) for fill in draft.inputs):
        raise TypeError(f"each input of the draft {draft.name!r} must be a Fill, or None")
    fed = (fill.dtype for fill in draft.inputs if fill)
    for dtype in (draft.dtype, *fed, *filter(None, draft.gives or ())):
        if dtype not in NAMES:
            raise ValueError(f"no dtype is called {dtype!r}{dtype_hint(str(dtype))}")


def words(*parts: object, **parameters: object) -> str:
    """A name that a shell leaves alone: words("pad", (2, 3), axis=-1) is "pad,2x3,axis=-1"."""

    def word(value: object) -> str:
        if isinstance(value, tuple):
            return "x".join(map(word, value)) or "scalar"
        if isinstance(value, list):
            return "_".join(map(word, value)) or "none"
        return f"{value:g}" if isinstance(value, float) else str(value)

    named = (f"{key}={word(value)}" for key, value in parameters.items() if value is not None)
    return ",".join([*map(word, parts), *named])
