"""Tests that some release of ONNX got wrong, and for which a right runtime would be blamed."""

from fnmatch import fnmatchcase

import onnx

from opconform.model.case import Case
from opconform.suites.onnx_skips import unexpanded_name

_GOLDEN = "later releases of ONNX corrected this test's golden"
_NODE = "later releases of ONNX corrected or dropped this test, which breaks the definition"
# Patterns of test names.
_ERRATA = {
    "test_attention_[34]d*": _GOLDEN,
    "test_col2im_pads": _GOLDEN,
    "test_convtranspose_autopad_same": _GOLDEN,
    "test_l2normalization_axis_0": _GOLDEN,
    "test_qlinearmatmul_?D_int8_*": _GOLDEN,
    "test_resize_upsample_sizes_nearest_*": _GOLDEN,
    "test_unique_not_sorted_without_axis": _GOLDEN,
    "test_cast*_to_FLOAT8E?M?FNUZ*": (
        "the golden saturates infinity, which Cast's definition makes NaN until opset 24"
    ),
    "test_cumsum_*": _NODE,
    "test_mod_float_mixed_sign_example": _NODE,
    "test_resize_downsample_sizes_nearest_tf_half_pixel_for_nn": _NODE,
    "test_rotary_embedding_*rotary_dim": _NODE,
}
# The reference lacks Momentum, so onnx 1.7's three tests of it are known by their digests.
_MOMENTUM = ("83c7276fe611a0db", "fabc630149080e18", "85d506a25f36fa50")
# Patterns of the names of expanded tests, each with an operator that the faulty bodies have.
_BODIES = {
    "test_attention_*": "Pad",
}
# Their Softmax is taken of a thousand equal sums, of 1e9 to 1e31.
_ILL_CONDITIONED = (
    *("light_bvlc_alexnet_", "light_inception_v1_", "light_resnet50_"),
    *("light_squeezenet_", "light_vgg19_", "light_zfnet512_"),
)


def erratum(case: Case, model: onnx.ModelProto) -> str | None:
    """A test doesn't say which release it is from, so the reference tells old from corrected."""
    if model.producer_name != "backend-test":
        return None
    if case.op == "Momentum" and case.digest() in _MOMENTUM:
        return f"disputed golden: {_GOLDEN}"
    for pattern, reason in _ERRATA.items():
        if fnmatchcase(unexpanded_name(model.graph.name), pattern):
            if case.graph:
                return _as_faulty_body(case)
            return _disagreement(case) and f"disputed golden: {reason}"
    return faulty_body(case, model.graph.name)


def faulty_body(case: Case, test_name: str) -> str | None:
    """An expanded test's golden was written for the function, and its nodes may not give it.

    Only suspects are put to the reference, since bounding every body would take many seconds.
    """
    name = unexpanded_name(test_name)
    is_suspect = name != test_name and any(
        fnmatchcase(name, pattern) and op in case.ops for pattern, op in _BODIES.items()
    )
    return _as_faulty_body(case) if is_suspect else None


def light_model_erratum(file_prefix: str) -> str | None:
    if file_prefix not in _ILL_CONDITIONED:
        return None
    return (
        "disputed golden: the last Softmax is taken of sums so large that "
        "one rounding difference among them changes every output"
    )


def _as_faulty_body(case: Case) -> str | None:
    cause = _disagreement(case)
    return cause and f"disputed golden: the function's body doesn't give it, since {cause}"


def _disagreement(case: Case) -> str | None:
    from opconform.judging.golden import check_golden

    check = check_golden(case)
    return check.message if check.verdict in ("disagrees", "invalid") else None
