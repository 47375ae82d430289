"""The cases of RNN, GRU and LSTM. Short sequences and small weights keep their bounds sharp."""

from collections.abc import Iterator
from itertools import product
from typing import Any

from opconform.model.dtypes import Shape
from opconform.reference.recipes import fills
from opconform.reference.recipes.coverage import FLOATS, in_pairs
from opconform.reference.recipes.draft import Draft, Fill, Tag, words
from opconform.reference.recipes.networks import trimmed

_GATES = {"RNN": 1, "GRU": 3, "LSTM": 4}
_DEFAULT_ACTIVATIONS = {
    "RNN": ["Tanh"],
    "GRU": ["Sigmoid", "Tanh"],
    "LSTM": ["Sigmoid", "Tanh", "Tanh"],
}
# How many of alpha and beta each activation takes.
_SCALINGS = {"Relu": 0, "Sigmoid": 0, "Tanh": 0, "Softsign": 0, "Softplus": 0}
_SCALINGS |= {"LeakyRelu": 1, "ThresholdedRelu": 1, "Elu": 1}
_SCALINGS |= {"Affine": 2, "ScaledTanh": 2, "HardSigmoid": 2}


def _draft(
    op: str,
    dtype: str,
    tag: Tag,
    sizes: Shape = (3, 2, 4, 5),  # steps, batch, input, hidden
    *,
    omit: str = "",  # of b(ias), h (initial_h) and c (initial_c)
    lens: list[int] | None = None,
    peepholes: bool | None = None,
    const: bool | None = None,
    outputs: str | None = None,  # of y, h and c
    reach: float | None = None,
    opset: int | None = None,
    **attrs: Any,
) -> Draft:
    name = words(sizes, omit=omit or None, lens=lens, peepholes=peepholes, const=const, **attrs)
    name = words(name, outputs=outputs, reach=reach, opset=opset)
    steps, batch, width, hidden = sizes
    directions, rows = 1 + (attrs.get("direction") == "bidirectional"), _GATES[op] * hidden

    def weights(limit: float, *shape: int) -> Fill:
        return fills.uniform(dtype, (directions, *shape), -limit, limit).as_const(bool(const))

    def batched(leading: int, size: int, limit: float = 1.0) -> Fill:
        shape = (batch, leading, size) if attrs.get("layout") else (leading, batch, size)
        return fills.uniform(dtype, shape, -limit, limit)

    inputs = [
        batched(steps, width, reach or 1.0),
        weights(1.5 / width**0.5, rows, width),
        weights(1.5 / hidden, rows, hidden),
        None if "b" in omit else weights(0.5, 2 * rows),
        fills.literal("int32", lens) if lens else None,
        None if "h" in omit else batched(directions, hidden),
        None if "c" in omit or op != "LSTM" else batched(directions, hidden),
        weights(0.75, 3 * hidden) if peepholes else None,
    ]
    wanted = outputs or ("yhc" if op == "LSTM" else "yh")
    gives = [dtype if each in wanted else None for each in "yhc"[: "yhc".index(wanted[-1]) + 1]]
    attrs["hidden_size"] = hidden
    return Draft(dtype, name, trimmed(inputs), attrs, tags=[tag], gives=gives, opset=opset)


def recurrent_drafts(op: str) -> Iterator[Draft]:
    for dtype in FLOATS:
        yield _draft(op, dtype, "basic", (2, 2, 3, 3))
        yield _draft(op, dtype, "const", (2, 3, 2, 3), const=True, direction="bidirectional")
    options: dict[str, tuple[Any, ...]] = {
        "direction": (None, "reverse", "bidirectional"),
        "layout": (None, 1),
        "lens": (None, [1, 3]),
        "omit": (None, "b", "hc"),
        "clip": (None, 0.5),
        "const": (None, True),
    }
    if op == "GRU":
        options["linear_before_reset"] = (None, 1)
    if op == "LSTM":
        options["peepholes"] = (None, True)
    for row in in_pairs(**options):
        yield _draft(op, "float32", "attributes", **row)
    for outputs in ("y", "h", "c") if op == "LSTM" else ("y", "h"):
        yield _draft(op, "float32", "optional", outputs=outputs)
        yield _draft(op, "float32", "optional", outputs=outputs, lens=[2, 1], direction="reverse")
    if op == "LSTM":
        yield from (_draft(op, "float32", "optional", omit=omit) for omit in "hc")
    yield _draft(op, "float32", "defaults", omit="bhc", opset=13)
    for hidden, const in product((1, 8, 17, 33, 67, 131), (None, True)):
        yield _draft(op, "float32", "boundary", (2, 3, hidden + 2, hidden), const=const)
    yield _draft(op, "float32", "boundary", (1, 1, 1, 2))
    yield _draft(op, "float32", "boundary", (2, 17, 3, 4))
    yield _draft(op, "float32", "boundary", (2, 67, 3, 4), direction="bidirectional")
    yield _draft(op, "float32", "boundary", (2, 2, 259, 4))
    yield _draft(
        op, "float32", "boundary", (4, 5, 3, 4), lens=[2, 4, 1, 3, 4], direction="bidirectional"
    )
    yield _draft(op, "float32", "long", (9, 1, 3, 4))
    yield _draft(op, "float32", "saturation", reach=200.0)
    yield _draft(op, "float32", "model-size", (3, 2, 64, 64), const=True)
    yield from _by_activation(op)


def _by_activation(op: str) -> Iterator[Draft]:
    defaults, sizes = _DEFAULT_ACTIVATIONS[op], (2, 2, 4, 5)
    for name, scalings in _SCALINGS.items():
        # Values go only to leading functions: it is open whether the others consume any.
        attrs: dict[str, Any] = {"activations": [name] * len(defaults)}
        if name not in ("Affine", "ScaledTanh"):
            yield _draft(op, "float32", "defaults", sizes, **attrs)
        if scalings > 0:
            attrs["activation_alpha"] = [0.375, 0.25, 0.125][: len(defaults)]
            if scalings > 1:
                attrs["activation_beta"] = [0.625, 0.75, 0.5][: len(defaults)]
            yield _draft(op, "float32", "attributes", sizes, **attrs)
    for position in range(2 * len(defaults)):
        names = defaults * 2
        names[position] = "Relu"
        yield _draft(
            op, "float32", "attributes", sizes, direction="bidirectional", activations=names
        )
