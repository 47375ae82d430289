"""Those of ONNX's tests whose goldens a correct runtime need not give, each with the reason."""

import re
from fnmatch import fnmatchcase

from opconform.judging.undefined import RANDOM_DRAW, is_random
from opconform.model.case import Case

# Patterns of test names.
_DISPUTED = {
    "test_maxunpool_export_with_output_shape": (
        "the golden counts the indices in the shape that output_shape replaces, and the "
        "definition doesn't say in which of the two they count"
    ),
    "test_image_decoder_decode_jpeg_*": "JPEG lets decoders round and upsample differently",
    "test_averagepool_3d_dilations_large_count_include_pad_is_1_ceil_mode_is_True": (
        "the node has no pads, yet the golden counts as padding the cells by which ceil_mode's "
        "last window overhangs the input, which the definition doesn't call for"
    ),
    "test_roialign_mode_max": (
        "the golden takes the greatest of a sample's four weighted corners, while the definition "
        "interpolates each sample first (https://github.com/onnx/onnx/issues/4764)"
    ),
    "test_resize_downsample_scales_*_align_corners": (
        "ONNX has published two goldens for it, since the output's length may be taken before or "
        "after it is rounded down"
    ),
    "test_dynamicquantizelinear_zero_input": (
        "the scale of 1 is a rule that onnx 1.24 added to opset 11, whose formula gave 0 until then"
    ),
    "test_nonmaxsuppression_iou_threshold_boundary": (
        "opset 11 was released without saying what an overlap equal to the threshold does"
    ),
}


def unexpanded_name(test_name: str) -> str:
    """An expanded test has a function's body for its node, and the function's test's data."""
    return re.sub(r"_expanded(_ver\d+)?$", "", test_name)


def skip_reason(case: Case, test_name: str) -> str | None:
    if is_random(case):
        return RANDOM_DRAW
    for pattern, reason in _DISPUTED.items():
        if fnmatchcase(unexpanded_name(test_name), pattern):
            return f"disputed golden: {reason}"
    return None
