"""The scales and zero points that the quantised patterns share."""

from dataclasses import dataclass, replace

from opconform.graphs.builder import Builder, Wire


@dataclass(frozen=True)
class Grid:
    scale: float | list[float]
    zero: int | list[int] | None
    dtype: str = "uint8"
    axis: int | None = None

    def operands(self, g: Builder) -> tuple[Wire, Wire | None]:
        return g.const(self.scale), None if self.zero is None else g.const(self.zero, self.dtype)

    def quantised(self, x: Wire) -> Wire:
        return x.builder.QuantizeLinear(x, *self.operands(x.builder), axis=self.axis)

    def dequantised(self, stored: Wire) -> Wire:
        g = stored.builder
        return g.DequantizeLinear(stored, *self.operands(g), axis=self.axis)

    def rounded(self, x: Wire) -> Wire:
        """A pair that shares its constants, as quantisers write it."""
        g, operands = x.builder, self.operands(x.builder)
        stored = g.QuantizeLinear(x, *operands, axis=self.axis)
        return g.DequantizeLinear(stored, *operands, axis=self.axis)

    def input(self, g: Builder, shape: list[int]) -> Wire:
        """Fed integers over the dtype's whole range, dequantised."""
        return self.dequantised(g.input(shape, -128, 255, self.dtype))

    def weight(self, g: Builder, shape: list[int]) -> Wire:
        return self.dequantised(stored_weight(g, shape, self.dtype))


def stored_weight(g: Builder, shape: list[int], dtype: str) -> Wire:
    """Signed ones keep to 7 bits, since x86 kernels without VNNI are known to saturate on 8."""
    return g.weight(shape, *((-63, 63) if dtype == "int8" else (65, 191)), dtype)


# No two scales have a simple ratio, which would put many values on ties.
UNSIGNED = Grid(0.0173, 121)
SIGNED = Grid(0.0173, -7, "int8")
NEGATIVE = replace(UNSIGNED, scale=-0.0173)
WIDE = Grid(0.0419, 133)

# The grids before and after an operator that needs no requantising if they are equal.
KEPT = {
    "same": (UNSIGNED, UNSIGNED),
    "int8": (SIGNED, SIGNED),
    "other-scale": (UNSIGNED, replace(UNSIGNED, scale=0.0131)),
    "other-zero": (UNSIGNED, replace(UNSIGNED, zero=90)),
    "other-dtype": (UNSIGNED, replace(UNSIGNED, dtype="int8")),
    "negative": (NEGATIVE, NEGATIVE),
    "negated": (UNSIGNED, NEGATIVE),
}

# The same for an operator that has a quantised kernel.
CHANGED = {
    "uint8": (UNSIGNED, WIDE),
    "int8": (SIGNED, Grid(0.0419, 5, "int8")),
    "mixed": (SIGNED, WIDE),
    "saturating": (UNSIGNED, Grid(0.00211, 100)),
    "no-zero": (Grid(0.0087, None), Grid(0.0419, None)),
    "negative-in": (NEGATIVE, WIDE),
    "negative-out": (UNSIGNED, replace(WIDE, scale=-0.0419)),
}
