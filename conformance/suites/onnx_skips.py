"""Those of ONNX's tests whose goldens a correct runtime need not give, each with the reason."""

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
}


def skip_reason(case: Case, test_name: str) -> str | None:
    if is_random(case):
        return RANDOM_DRAW
    for pattern, reason in _DISPUTED.items():
        if fnmatchcase(test_name, pattern):
            return f"disputed golden: {reason}"
    return None
