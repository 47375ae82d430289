"""What tinygrad doesn't promise. Paths are those in the package of 0.14.0, or in its repository."""

from opconform.adapters.limits import Failure, Lack, Limits, Opsets, OtherMeaning, Refusal
from opconform.adapters.limits.messages import raised
from opconform.definitions import operator_names
from opconform.model.case import Case

_IMPORTER = "nn/onnx.py"
_ITS_TESTS = "test/external/external_test_onnx_backend.py"

_REDUCTIONS = ("Max", "Min", "Sum", "Mean", "SumSquare", "Prod", "L1", "L2", "LogSum", "LogSumExp")
# The operators whose later inputs OnnxRunner reads into Python, and those whose first it does too.
_READS_LATER_INPUTS = {
    *("Tile", "Expand", "Reshape", "Squeeze", "Unsqueeze", "Trilu", "CumSum", "TopK", "Pad"),
    *("Dropout", "CenterCropPad", "Compress", "AffineGrid", "Resize", "Upsample", "Split", "Slice"),
    *(f"Reduce{name}" for name in _REDUCTIONS),
}
_READS_ALL_INPUTS = {"Range", "ConstantOfShape", "HannWindow", "HammingWindow", "BlackmanWindow"}
_READS_ONE_INPUT = {"OneHot": 1, "MaxUnpool": 2}


def _read_into_python(op: str) -> slice:
    if op in _READS_ONE_INPUT:
        return slice(_READS_ONE_INPUT[op], _READS_ONE_INPUT[op] + 1)
    return (
        slice(0, None)
        if op in _READS_ALL_INPUTS
        else slice(1, None if op in _READS_LATER_INPUTS else 1)
    )


def _reads_a_fed_value_into_python(failure: Failure) -> bool:
    case = failure.case
    if not case.graph:
        return any(
            tensor and not tensor.const for tensor in case.inputs[_read_into_python(case.op)]
        )
    fed = {tensor.name for tensor in case.inputs if tensor and not tensor.const}
    for node in case.graph:
        if fed.intersection(node.inputs[_read_into_python(node.op)]):
            return True
        if node.op not in ("Shape", "Size") and fed.intersection(node.inputs):
            fed.update(filter(None, node.outputs))
    return False


def _as_a_first_run(case: Case) -> Case:
    """A limit is given one run alone, and a twin is loaded afresh."""
    return case


def _mistakes_it_for_onnxs_own(failure: Failure) -> bool:
    case = failure.case
    # It tells the two Attentions apart, and the two Gelus mean the same.
    has_it = case.domain == "com.microsoft" and case.op in ("Attention", "Gelu")
    return bool(case.domain) and case.op in operator_names("") and not has_it


def _trips_attentions_assertion(failure: Failure) -> bool:
    """With a bias, the assertion itself raises."""
    has_bias = any(failure.case.inputs[5:6])
    is_from_bias = has_bias and raised("__bool__ on Tensor")(failure)
    return is_from_bias or raised("^AssertionError: TODO")(failure)


def _took_a_bad_index(failure: Failure) -> bool:
    indices = failure.case.inputs[1]
    return failure.kind == "accepted" and bool(indices and not indices.const)


_KEEPS_ITS_FIRST_VALUE = Lack(
    reason="tinygrad keeps the first run's value of an input that steers an operator",
    source=f'{_IMPORTER}: "if they change across runs, cached value will be wrong"',
    covers=_reads_a_fed_value_into_python,
    twin=_as_a_first_run,
)

LIMITS = Limits(
    refusals=(
        Refusal(words=r"^NotImplementedError: op='\w+' is not supported", source=_IMPORTER),
        Refusal(
            words=r"is not a valid (OnnxDataType|Domain)",
            source=f"{_IMPORTER}, which lists the dtypes and domains that it takes",
        ),
        Refusal(
            words=r"^NotImplementedError: (antialias|nonpad_kv_seqlen|mask_index|Constant OP) ",
            source=_IMPORTER,
        ),
        Refusal(
            words="only float32 is supported|functionality not supported yet"
            "|resizing batch_size dim or channel dim not supported",
            source=f"{_IMPORTER}, of stash_type, EmbedLayerNormalization's mask and Resize",
        ),
        Refusal(
            words="invalid coordinate_transformation_mode='tf_crop_and_resize'",
            source=f'{_ITS_TESTS}: "tf_crop_and_resize not implemented"',
        ),
        Refusal(
            words=r"input \S+ has mismatch on dim=",
            source=f"{_IMPORTER} binds a symbolic length once, in the first run: "
            '"JIT requires fixed input shapes"',
        ),
    ),
    opsets=(
        Opsets(
            through="0.14",
            newest=24,
            source="its package's metadata: it is tested with onnx==1.19.0, which is opset 24",
        ),
    ),
    excuses=(
        _KEEPS_ITS_FIRST_VALUE,
        Lack(
            reason="tinygrad lacks this domain's operator, and takes it for ONNX's of that name",
            source=f"{_IMPORTER}: _select_op looks most operators up by name alone",
            covers=_mistakes_it_for_onnxs_own,
        ),
        Lack(
            ops=("com.microsoft.Attention",),
            reason="tinygrad's Attention has neither rotary embedding nor a bias",
            source=f'{_IMPORTER}: assert not do_rotary and not attention_bias, "TODO"',
            covers=_trips_attentions_assertion,
        ),
        OtherMeaning(
            ops=("Gather", "GatherND"),
            reason="tinygrad gives 0 for an index that is out of range",
            source='mixin/op.py: "Out-of-bounds indexing results in a value of `0`"',
            covers=_took_a_bad_index,
        ),
    ),
    graph_excuses=(_KEEPS_ITS_FIRST_VALUE,),
)
