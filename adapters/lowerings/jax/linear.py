"""Matrix products and Fourier transforms."""

from opconform.adapters.lowerings.jax.calls import Rules, Term, cast, jnp, lax, widened
from opconform.adapters.lowerings.rules import Value, need
from opconform.model.case import Case

RULES = Rules()


@RULES.of("Gemm")
def gemm(
    case: Case,
    a: Value,
    b: Value,
    c: Value | None = None,
    *,
    transA: int = 0,
    transB: int = 0,
    alpha: float = 1.0,
    beta: float = 1.0,
) -> Term:
    need(a.rank == b.rank == 2, "only a Gemm of matrices has a JAX form here")
    if not a.is_float:
        need(alpha.is_integer() and beta.is_integer(), "JAX promotes integers that meet a float")
        need(a.dtype.startswith("int") or min(alpha, beta) >= 0, "the factor is not of this dtype")
        alpha, beta = int(alpha), int(beta)
    contracted = [0 if transA else 1], [1 if transB else 0]
    result = lax.dot_general(a, b, (contracted, ((), ())))
    if alpha != 1:
        result = jnp.multiply(alpha, result)
    if c and beta:
        result = jnp.add(result, c if beta == 1 else jnp.multiply(beta, c))
    return result


@RULES.of("Einsum")
def einsum(case: Case, *operands: Value, equation: str) -> Term:
    return jnp.einsum(equation.replace(" ", ""), *operands)


@RULES.of("MatMulInteger")
def matmul_integer(
    case: Case, a: Value, b: Value, a_zero: Value | None = None, b_zero: Value | None = None
) -> Term:
    is_by_row = a_zero and a_zero.rank == 1 and a_zero.size > 1
    left = offset(a, lax.expand_dims(a_zero, [1]) if is_by_row else a_zero)
    return jnp.matmul(left, offset(b, b_zero), preferred_element_type="int32")


def offset(x: Value, zero: Term | None) -> Term:
    """Integers less their zero point."""
    return jnp.subtract(cast(x, "int32"), cast(zero, "int32")) if zero else x


@RULES.of("CDist")
def cdist(case: Case, x1: Value, x2: Value, *, p: float = 2.0) -> Term:
    rows, columns = lax.expand_dims(widened(x1), [-2]), lax.expand_dims(widened(x2), [-3])
    return cast(jnp.linalg.norm(jnp.subtract(rows, columns), p, -1), x1.dtype)


@RULES.of("DFT")
def dft(
    case: Case,
    x: Value,
    length: Value | None = None,
    fed_axis: Value | None = None,
    *,
    axis: int | None = None,
    inverse: int = 0,
    onesided: int = 0,
) -> Term:
    need(x.dtype in ("float32", "float64"), "JAX has no complex numbers of 16-bit floats")
    if axis is None:
        axis = fed_axis.ints()[0] if fed_axis else 1 if case.opset < 20 else -2
    parts = [lax.index_in_dim(x, each, -1, False) for each in range(x.shape[-1])]
    signal = lax.complex(*parts) if len(parts) == 2 else parts[0]
    transform = getattr(jnp.fft, "i" * bool(inverse) + "r" * bool(onesided) + "fft")
    result = transform(signal, length.ints()[0] if length else None, x.axis(axis))
    if inverse and onesided:
        return lax.expand_dims(result, [-1])
    return jnp.stack([lax.real(result), lax.imag(result)], -1)
