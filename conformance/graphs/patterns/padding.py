"""A Pad that is folded into the padding of a later window."""

from opconform.graphs.builder import Builder, Wire
from opconform.graphs.pattern import pattern

_PADS = {
    "ring": [0, 0, 1, 1, 0, 0, 1, 1],
    "uneven": [0, 0, 1, 0, 0, 0, 0, 1],
    "negative": [0, 0, -1, 1, 0, 0, 1, -1],
    "channels": [0, 1, 1, 1, 0, 0, 1, 1],
}
_WINDOWS = {
    "valid": {},
    "pads": {"pads": [1, 0, 0, 1]},
    "same": {"auto_pad": "SAME_UPPER"},
    "strided": {"strides": [2, 2], "ceil_mode": 1},
}


@pattern(
    forms=["pool"],
    pool=["MaxPool", "AveragePool"],
    pads=_PADS,
    value=[None, 0.0, -0.5, 1.0],
    mode=["constant", "edge", "reflect"],
    window=_WINDOWS,
    unless=lambda pads, mode, **_: min(pads) < 0 and mode != "constant",
)
def pad_then_pool(
    g: Builder,
    pool: str,
    pads: list[int],
    value: float | None,
    mode: str,
    window: dict[str, object],
) -> Wire:
    """The data is negative, so that a zero of padding is the greatest."""
    x = g.input([g.batch, 2, 3, 3], -2, -0.5)
    return g.op(pool, g.Pad(x, pads, value, mode=mode), kernel_shape=[2, 2], **window)
