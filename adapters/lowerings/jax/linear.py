"""Matrix products, convolutions and Fourier transforms."""

from opconform.adapters.lowerings.core import Node, Value, need
from opconform.adapters.lowerings.geometry import WINDOW, Slide, slides, transposed_slides
from opconform.adapters.lowerings.jax.calls import along, cast, jnp, lax, rule, widened


@rule("Gemm")
def gemm(node: Node, a: Value, b: Value, c: Value | None = None) -> Value:
    need(a.rank == b.rank == 2, "only a Gemm of matrices has a JAX form here")
    alpha, beta = node["alpha"], node["beta"]
    if not a.is_float:
        need(alpha.is_integer() and beta.is_integer(), "JAX promotes integers that meet a float")
        need(a.dtype.startswith("int") or min(alpha, beta) >= 0, "the factor is not of this dtype")
        alpha, beta = int(alpha), int(beta)
    contracted = [0 if node["transA"] else 1], [1 if node["transB"] else 0]
    result = lax.dot_general(a, b, (contracted, ((), ())))
    if alpha != 1:
        result = jnp.multiply(alpha, result)
    if c and beta:
        result = jnp.add(result, c if beta == 1 else jnp.multiply(beta, c))
    return result


@rule("Einsum")
def einsum(node: Node, *operands: Value) -> Value:
    return jnp.einsum(node["equation"].replace(" ", ""), *operands)


@rule("MatMulInteger")
def matmul_integer(
    node: Node, a: Value, b: Value, a_zero: Value | None = None, b_zero: Value | None = None
) -> Value:
    is_by_row = a_zero and a_zero.rank == 1 and a_zero.size > 1
    left = _offset(a, lax.expand_dims(a_zero, [1]) if is_by_row else a_zero)
    return jnp.matmul(left, _offset(b, b_zero), preferred_element_type="int32")


def _offset(x: Value, zero: Value | None) -> Value:
    """Integers less their zero point."""
    return jnp.subtract(cast(x, "int32"), cast(zero, "int32")) if zero else x


def _convolved(node: Node, x: Value, w: Value, axes: list[Slide], **options: str) -> Value:
    return lax.conv_general_dilated(
        x,
        w,
        window_strides=[slide.stride for slide in axes],
        padding=[(slide.before, slide.after) for slide in axes],
        rhs_dilation=[slide.dilation for slide in axes],
        feature_group_count=node["group"],
        **options,
    )


def _biased(y: Value, bias: Value | None, rank: int) -> Value:
    return jnp.add(y, along(bias, 1, rank)) if bias else y


@rule("Conv", ignoring=WINDOW)
def conv(node: Node, x: Value, w: Value, bias: Value | None = None) -> Value:
    return _biased(_convolved(node, x, w, slides(node, w.shape[2:])), bias, x.rank)


@rule("ConvInteger", ignoring=WINDOW)
def conv_integer(
    node: Node, x: Value, w: Value, x_zero: Value | None = None, w_zero: Value | None = None
) -> Value:
    axes = slides(node, w.shape[2:])
    if x_zero or w_zero or x.dtype != w.dtype:
        by_filter = w_zero and along(jnp.ravel(w_zero), 0, w.rank)
        x, w = cast(_offset(x, x_zero), "int32"), cast(_offset(w, by_filter), "int32")
    return _convolved(node, x, w, axes, preferred_element_type="int32")


@rule("ConvTranspose", ignoring=WINDOW)
def conv_transpose(node: Node, x: Value, w: Value, bias: Value | None = None) -> Value:
    """A convolution of the spread input, as in jax.lax.conv_transpose, which takes no groups."""
    group, (channels, outputs, *kernel) = node["group"], w.shape
    inputs, axes = channels // group, transposed_slides(node, kernel)
    grouped = jnp.swapaxes(lax.reshape(w, (group, inputs, outputs, *kernel)), 1, 2)
    filters = lax.rev(lax.reshape(grouped, (group * outputs, inputs, *kernel)), range(2, w.rank))
    margins = [(slide.extent - 1, slide.before, slide.overhang - slide.before) for slide in axes]
    y = lax.conv_general_dilated(
        x,
        filters,
        window_strides=[1] * len(axes),
        padding=[(full - before, full - after) for full, before, after in margins],
        lhs_dilation=[slide.stride for slide in axes],
        rhs_dilation=[slide.dilation for slide in axes],
        feature_group_count=group,
    )
    return _biased(y, bias, x.rank)


@rule("CDist")
def cdist(node: Node, x1: Value, x2: Value) -> Value:
    rows, columns = lax.expand_dims(widened(x1), [-2]), lax.expand_dims(widened(x2), [-3])
    return cast(jnp.linalg.norm(jnp.subtract(rows, columns), node["p"], -1), x1.dtype)


@rule("DFT")
def dft(node: Node, x: Value, length: Value | None, axis: Value) -> Value:
    need(x.dtype in ("float32", "float64"), "JAX has no complex numbers of 16-bit floats")
    inverse, onesided = bool(node["inverse"]), bool(node["onesided"])
    parts = [lax.index_in_dim(x, each, -1, False) for each in range(x.shape[-1])]
    signal = lax.complex(*parts) if len(parts) == 2 else parts[0]
    transform = getattr(jnp.fft, "i" * inverse + "r" * onesided + "fft")
    result = transform(signal, length.item if length else None, x.axis(axis.item))
    if inverse and onesided:
        return lax.expand_dims(result, [-1])
    return jnp.stack([lax.real(result), lax.imag(result)], -1)
