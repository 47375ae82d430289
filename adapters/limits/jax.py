"""JAX. The runner itself knows NotImplementedError and XLA's code UNIMPLEMENTED."""

from opconform.adapters.limits import Limits, Refusal

LIMITS = Limits(
    refusals=(
        Refusal(
            words=r"^TypeError: .* does not accept dtype",
            source='jax/_src/lax/lax.py: "{} does not accept dtype {}. Accepted dtypes are ..."',
        ),
        Refusal(
            words="is not a valid JAX array type",
            source='jax/_src/dtypes.py: "Only arrays of numeric types are supported by JAX."',
        ),
        Refusal(
            words=r"JAX only supports number(,| and) bool",
            source='jax/_src/dtypes.py: "JAX only supports number, bool, and string dtypes"',
        ),
        Refusal(
            words="^ValueError: Unsupported dtype",
            source='jax/_src/lax/linalg.py: "Unsupported dtype: {dtype}"',
        ),
        Refusal(
            words="does not support bool or complex values",
            source='jax/_src/lax/lax.py: "lax.bitcast_convert_type does not support bool or '
            'complex values"',
        ),
        Refusal(
            words="^ValueError: Unknown resize method",
            source='jax/_src/image/scale.py: "Unknown resize method", for one that it lacks',
        ),
        Refusal(
            words="Unknown NumPy dtype",
            source='"Unknown NumPy dtype dtype(float6_e2m3fn) char 8 kind V itemsize 1"',
        ),
        Refusal(
            words=r"Invalid XLA PrimitiveType: \d+ \(F6",
            source='"Invalid XLA PrimitiveType: 36 (F6E2M3FN)"',
        ),
    ),
)
