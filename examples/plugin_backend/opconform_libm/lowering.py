"""Turns a case into a program: here, the name of a C function and the tensor to apply it to."""

from opconform import Case
from opconform.adapters import NoLowering, Program

FUNCTIONS = {
    "Abs": "fabs",
    "Acos": "acos",
    "Asin": "asin",
    "Atan": "atan",
    "Ceil": "ceil",
    "Cos": "cos",
    "Erf": "erf",
    "Exp": "exp",
    "Floor": "floor",
    "Log": "log",
    "Round": "rint",  # C's round() takes ties away from zero, and ONNX's takes them to even
    "Sin": "sin",
    "Sqrt": "sqrt",
    "Tan": "tan",
    "Tanh": "tanh",
}


def lower(case: Case) -> Program:
    if case.domain or case.op not in FUNCTIONS:
        raise NoLowering(f"no C function is mapped to {case.op}")
    if case.is_quantised or case.activation or case.expect_error:
        raise NoLowering("C's functions don't quantise, fuse or refuse")
    x, y = case.tensors
    if not x.values.size:
        raise NoLowering("no function would be called for an empty tensor")
    return Program(
        form="libm",
        meta={"function": FUNCTIONS[case.op]},
        inputs=[("x", x.values)],
        outputs=[("y", y.dtype)],
    )
