"""From a case to a program: applies the operator's rule, and names the tensors."""

from collections.abc import Sequence

from opconform.adapters.adapter import NoLowering, Program
from opconform.adapters.lowerings.tensorflow.calls import HALVES, RULES, Call, Calls, Value
from opconform.model.case import ACTIVATION_RANGES, Activation, Case, integer_activation_range
from opconform.model.dtypes import is_integer

# Their rules hand invalid input to the kernel as it is, so that a refusal is the runtime's.
_PASS_FAULTS_ON = frozenset(
    {"Add", "Sub", "Mul", "Div", "Concat", "Det", "Einsum", "Gather", "GatherND", "MatMul"}
    | {"BatchGather", "Reshape", "Transpose"}
)
# These once had other inputs or defaults, which no attribute gives away.
_FIRST_OPSETS = {"BatchNormalization": 9, "PRelu": 7, "Selu": 6, "Split": 2, "Tile": 6}


def lower(case: Case) -> Program:
    if case.domain:
        raise NoLowering(f"the TensorFlow lowering lacks the domain {case.domain}")
    rule = RULES.get(case.op)
    if rule is None:
        raise NoLowering(f"the TensorFlow lowering lacks {case.op}")
    if case.is_quantised:
        raise NoLowering("TensorFlow's tensors carry no scale and zero point")
    if case.opset < _FIRST_OPSETS.get(case.op, 1):
        raise NoLowering(f"the TensorFlow lowering of {case.op} lacks opset {case.opset}")
    for name in case.attrs:
        if name not in (rule.__kwdefaults__ or ()):
            raise NoLowering(f"the TensorFlow lowering of {case.op} lacks the attribute {name}")
    if case.expect_error and case.op not in _PASS_FAULTS_ON:
        raise NoLowering("the invalid input would not reach a TensorFlow kernel unchanged")

    tf = Calls(case)
    inputs = [tensor and Value(tensor.dtype, tensor.values) for tensor in case.inputs]
    while inputs and inputs[-1] is None:
        inputs.pop()
    returned = rule(tf, *inputs, **case.attrs)
    given = [returned] if isinstance(returned, Value) else returned
    if any(case.outputs[len(given) :]):
        raise NoLowering(f"the TensorFlow lowering of {case.op} lacks the later outputs")
    if not any(call.role == "operator" for call in tf.made):
        raise NoLowering("no TensorFlow op would run")
    if case.expect_error and len(tf.made) > 1:
        raise NoLowering("another op than the operator's own might refuse the input")
    outputs = [each for each, wanted in zip(given, case.outputs, strict=False) if wanted]
    if case.activation:
        outputs = [_activated(tf, each, case.activation) for each in outputs]
    return _program(tf, outputs)


def _activated(tf: Calls, y: Value, activation: Activation) -> Value:
    if is_integer(y.dtype):  # ClipByValue has no kernel for some integers
        low, high = integer_activation_range(activation, y.dtype)
        return tf.bridge("Minimum", tf.bridge("Maximum", y, low), high)
    if activation == "relu_n1_to_1":
        return tf.bridge("ClipByValue", y, *ACTIVATION_RANGES[activation])
    return tf.bridge(activation.capitalize(), y)


def _dtypes_read(call: Call) -> set[str]:
    lists = (each if isinstance(each, list) else [each] for each in call.inputs)
    return {value.dtype for each in lists for value in each}


def _widening_note(calls: Sequence[Call]) -> str:
    """Nothing where only parameters are widened, and the 16-bit kernel does all the work."""
    kernels = [_dtypes_read(call) for call in calls if call.role == "operator"]
    for cast in (call for call in calls if (call.op, call.role) == ("Cast", "bridge")):
        (narrow,), wide = _dtypes_read(cast), cast.outputs[0].dtype
        if narrow not in HALVES or wide not in ("float32", "float64"):
            continue
        if not any(narrow in each for each in kernels):
            return f"computed in {wide}, so no {narrow} kernel ran"
        if any(wide in each and narrow not in each for each in kernels):
            return f"partly computed in {wide}"
    return ""


def _program(tf: Calls, outputs: Sequence[Value]) -> Program:
    names: dict[Value, str] = {}

    def named(value: Value) -> str:
        return names.setdefault(value, f"t{len(names)}")

    calls = [
        {
            "op": call.op,
            "inputs": [
                list(map(named, each)) if isinstance(each, list) else named(each)
                for each in call.inputs
            ],
            "attrs": call.attrs,
            "outputs": list(map(named, call.outputs)),
            "role": call.role,
        }
        for call in tf.made
    ]
    return Program(
        form="tensorflow",
        meta={"calls": calls, "cpu_only": tf.cpu_only},
        inputs=[(name, value.data) for value, name in names.items() if value.data is not None],
        outputs=[(names[value], value.dtype) for value in outputs],
        route="native" if sum(call.role != "layout" for call in tf.made) == 1 else "composed",
        note=_widening_note(tf.made),
    )
