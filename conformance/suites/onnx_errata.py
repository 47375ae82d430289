"""Tests that older releases of ONNX got wrong, and for which a right runtime would be blamed."""

from fnmatch import fnmatchcase

import onnx

from opconform.model.case import Case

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


def erratum(case: Case, model: onnx.ModelProto) -> str | None:
    """A test doesn't say which release it is from, so the reference tells old from corrected."""
    if model.producer_name != "backend-test":
        return None
    if case.op == "Momentum" and case.digest() in _MOMENTUM:
        return f"disputed golden: {_GOLDEN}"
    for pattern, reason in _ERRATA.items():
        if fnmatchcase(model.graph.name, pattern):
            from opconform.judging.golden import check_golden

            is_wrong = check_golden(case).verdict in ("disagrees", "invalid")
            return f"disputed golden: {reason}" if is_wrong else None
    return None
