"""The part of TFLite's flatbuffer schema that the lowering writes. The facts are LiteRT's."""

from typing import NamedTuple

from opconform.adapters.lowerings.core import need

TENSOR_TYPES = {
    "float32": 0,
    "float16": 1,
    "int32": 2,
    "uint8": 3,
    "int64": 4,
    "string": 5,
    "bool": 6,
    "int16": 7,
    "complex64": 8,
    "int8": 9,
    "float64": 10,
    "complex128": 11,
    "uint64": 12,
    "uint32": 15,
    "uint16": 16,
    "int4": 17,
    "bfloat16": 18,
    "int2": 19,
    "uint4": 20,
    "float8_e4m3fn": 21,
    "float8_e5m2": 22,
}
PACKED_BITS = {"int4": 4, "uint4": 4, "int2": 2}
FLOAT8S = ("float8_e4m3fn", "float8_e5m2")
ACTIVATIONS = {"relu": 1, "relu_n1_to_1": 2, "relu6": 3, "tanh": 4}
SAME, VALID = 0, 1
REFLECT, SYMMETRIC = 0, 1


def tensor_type(dtype: str) -> int:
    need(dtype in TENSOR_TYPES, f"TFLite has no {dtype} tensors")
    return TENSOR_TYPES[dtype]


class Builtin(NamedTuple):
    code: int
    options_type: int = 0  # its options table's place in the BuiltinOptions union
    # That table's fields in slot order, each as "name:type" with a type of the `struct` module's,
    # "*" for a vector of int32, "**" for one of int64, or "{}" for a subgraph of one builtin.
    fields: str = ""
    in_second_union: bool = False  # BuiltinOptions2
    # The inputs that are variable tensors. A call's last results are what the kernel leaves there.
    states: tuple[int, ...] = ()

    @property
    def fuses_activation(self) -> bool:
        return _FUSED in self.fields


_FUSED = "activation:b"
_STRIDES = "padding:b stride_w:i stride_h:i"
_DILATIONS = "dilation_w:i dilation_h:i"
_POOL = f"{_STRIDES} filter_w:i filter_h:i {_FUSED}"
_CONV_3D = f"padding:b stride_d:i stride_w:i stride_h:i {_FUSED} dilation_d:i {_DILATIONS}"
_SAMPLING = "align_corners:? half_pixel_centers:?"
_REDUCER = (27, "keep_dims:?")
_CELL = "function:b cell_clip:f proj_clip:f"
_GATHER = "offset_dims:** collapsed_slice_dims:** start_index_map:** index_vector_dim:q"
_SCATTER = (
    "indices_are_sorted:? update_window_dims:** inserted_window_dims:** "
    "scatter_dims_to_operand_dims:** index_vector_dim:q unique_indices:? update_computation:{}"
)
_WINDOW = "window_dimensions:** window_strides:** base_dilations:** window_dilations:**"

BUILTINS = {
    "ABS": Builtin(101, 78),
    "ADD": Builtin(0, 11, f"{_FUSED} pot_scale_int16:?"),
    "ADD_N": Builtin(106, 82),
    "ARG_MAX": Builtin(56, 40, "output_type:b"),
    "ARG_MIN": Builtin(79, 57, "output_type:b"),
    "ATAN2": Builtin(156, 122),
    "AVERAGE_POOL_2D": Builtin(1, 5, _POOL),
    "BATCH_MATMUL": Builtin(126, 101),
    "BIDIRECTIONAL_SEQUENCE_LSTM": Builtin(
        52, 69, f"{_CELL} merge_outputs:? time_major:?", states=(35, 36, 37, 38)
    ),
    "BIDIRECTIONAL_SEQUENCE_RNN": Builtin(
        46, 70, "time_major:? function:b merge_outputs:?", states=(4, 8)
    ),
    "BITCAST": Builtin(159, 124),
    "BITWISE_XOR": Builtin(160, 125),
    "BROADCAST_TO": Builtin(130, 104),
    "CAST": Builtin(53, 37, "in_data_type:b out_data_type:b"),
    "CEIL": Builtin(104),
    "CONCATENATION": Builtin(2, 10, "axis:i"),  # its kernel refuses a fused activation
    "CONV_2D": Builtin(3, 1, f"{_STRIDES} {_FUSED} {_DILATIONS}"),
    "CONV_3D": Builtin(132, 106, _CONV_3D),
    "CONV_3D_TRANSPOSE": Builtin(141, 106, _CONV_3D),
    "COS": Builtin(108, 84),
    "CUMSUM": Builtin(128, 102, "exclusive:? reverse:?"),
    "DEPTHWISE_CONV_2D": Builtin(4, 2, f"{_STRIDES} depth_multiplier:i {_FUSED} {_DILATIONS}"),
    "DEPTH_TO_SPACE": Builtin(5, 94, "block_size:i"),
    "DEQUANTIZE": Builtin(6, 38),
    "DILATE": Builtin(203, 18, in_second_union=True),
    "DIV": Builtin(42, 29, _FUSED),
    "DYNAMIC_UPDATE_SLICE": Builtin(151, 117),
    "ELU": Builtin(111),
    "EQUAL": Builtin(71, 53),
    "EXP": Builtin(47, 33),
    "EXPAND_DIMS": Builtin(70, 52),
    "FILL": Builtin(94, 68),
    "FLOOR": Builtin(8),
    "FLOOR_MOD": Builtin(95, 72),
    "FULLY_CONNECTED": Builtin(9, 8, f"{_FUSED} weights_format:b keep_num_dims:?"),
    "GATHER": Builtin(36, 23, "axis:i batch_dims:i"),
    "GATHER_ND": Builtin(107, 83),
    "GELU": Builtin(150, 116, "approximate:?"),
    "GREATER": Builtin(61, 44),
    "GREATER_EQUAL": Builtin(62, 45),
    "HARD_SWISH": Builtin(117, 91),
    "IMAG": Builtin(133),
    "L2_NORMALIZATION": Builtin(11, 12),
    "L2_POOL_2D": Builtin(12, 5, _POOL),
    "LEAKY_RELU": Builtin(98, 75, "alpha:f"),
    "LESS": Builtin(58, 41),
    "LESS_EQUAL": Builtin(63, 46),
    "LOCAL_RESPONSE_NORMALIZATION": Builtin(13, 13, "radius:i bias:f alpha:f beta:f"),
    "LOG": Builtin(73),
    "LOGICAL_AND": Builtin(86, 62),
    "LOGICAL_NOT": Builtin(87, 63),
    "LOGICAL_OR": Builtin(84, 60),
    "LOGISTIC": Builtin(14),
    "LOG_SOFTMAX": Builtin(50, 36),
    "MAXIMUM": Builtin(55, 39),
    "MAX_POOL_2D": Builtin(17, 5, _POOL),
    "MEAN": Builtin(40, *_REDUCER),
    "MINIMUM": Builtin(57, 39),
    "MIRROR_PAD": Builtin(100, 77, "mode:b"),
    "MUL": Builtin(18, 21, _FUSED),
    "MULTINOMIAL": Builtin(149, 114, "seed:q seed2:q"),
    "NEG": Builtin(59, 42),
    "NON_MAX_SUPPRESSION_V4": Builtin(120, 95),
    "NOT_EQUAL": Builtin(72, 54),
    "ONE_HOT": Builtin(85, 61, "axis:i"),
    "PACK": Builtin(83, 59, "values_count:i axis:i"),
    "PAD": Builtin(34, 22),
    "PADV2": Builtin(60, 43),
    "POW": Builtin(78, 56),
    "PRELU": Builtin(54),
    "QUANTIZE": Builtin(114, 89),
    "RANDOM_UNIFORM": Builtin(148, 114, "seed:q seed2:q"),
    "RANGE": Builtin(96, 73),
    "REAL": Builtin(134),
    "REDUCE_ALL": Builtin(140, *_REDUCER),
    "REDUCE_ANY": Builtin(91, *_REDUCER),
    "REDUCE_MAX": Builtin(82, *_REDUCER),
    "REDUCE_MIN": Builtin(89, *_REDUCER),
    "REDUCE_PROD": Builtin(81, *_REDUCER),
    "RELU": Builtin(19),
    "RELU6": Builtin(21),
    "RELU_0_TO_1": Builtin(152),
    "RELU_N1_TO_1": Builtin(20),
    "RESHAPE": Builtin(22, 17, "new_shape:*"),
    "RESIZE_BILINEAR": Builtin(23, 15, f"new_height:i new_width:i {_SAMPLING}"),
    "RESIZE_NEAREST_NEIGHBOR": Builtin(97, 74, _SAMPLING),
    "REVERSE_SEQUENCE": Builtin(112, 87, "seq_dim:i batch_dim:i"),
    "REVERSE_V2": Builtin(105, 81),
    "RFFT2D": Builtin(131, 105),
    "RIGHT_SHIFT": Builtin(161, 126),
    "ROUND": Builtin(116),
    "SCATTER_ND": Builtin(122, 97),
    "SELECT_V2": Builtin(123, 98),
    "SHAPE": Builtin(77, 55, "out_type:b"),
    "SIGN": Builtin(158, 123),
    "SIN": Builtin(66),
    "SLICE": Builtin(65, 48),
    "SOFTMAX": Builtin(25, 9, "beta:f"),
    "SPACE_TO_DEPTH": Builtin(26, 19, "block_size:i"),
    "SPLIT": Builtin(49, 35, "num_splits:i"),
    "SPLIT_V": Builtin(102, 79, "num_splits:i"),
    "SQRT": Builtin(75),
    "SQUARE": Builtin(92, 66),
    "SQUEEZE": Builtin(43, 30, "squeeze_dims:*"),
    "STABLEHLO_ADD": Builtin(163),
    "STABLEHLO_AND": Builtin(176),
    "STABLEHLO_GATHER": Builtin(201, 16, f"{_GATHER} slice_sizes:**", in_second_union=True),
    "STABLEHLO_MAXIMUM": Builtin(166),
    "STABLEHLO_MINIMUM": Builtin(181),
    "STABLEHLO_MULTIPLY": Builtin(165),
    "STABLEHLO_PAD": Builtin(195, 10, "low:** high:** interior:**", in_second_union=True),
    "STABLEHLO_REDUCE_WINDOW": Builtin(
        198, 13, _WINDOW + " padding:** body:{}", in_second_union=True
    ),
    "STABLEHLO_SCATTER": Builtin(190, 7, _SCATTER, in_second_union=True),
    "STABLEHLO_SHIFT_LEFT": Builtin(207, 22, in_second_union=True),
    "STRIDED_SLICE": Builtin(45, 32, "begin_mask:i end_mask:i"),
    "SUB": Builtin(41, 28, f"{_FUSED} pot_scale_int16:?"),
    "SUM": Builtin(74, *_REDUCER),
    "TANH": Builtin(28),
    "TILE": Builtin(69, 51),
    "TOPK_V2": Builtin(48, 34),
    "TRANSPOSE": Builtin(39, 26),
    "TRANSPOSE_CONV": Builtin(67, 49, f"{_STRIDES} {_FUSED}"),
    "UNIDIRECTIONAL_SEQUENCE_LSTM": Builtin(44, 71, f"{_CELL} time_major:?", states=(18, 19)),
    "UNIDIRECTIONAL_SEQUENCE_RNN": Builtin(35, 31, "time_major:? function:b", states=(4,)),
    "UNIQUE": Builtin(103, 80, "idx_out_type:b"),
    "UNSORTED_SEGMENT_MIN": Builtin(157, 120),
    "UNSORTED_SEGMENT_SUM": Builtin(155, 121),
    "WHERE": Builtin(109, 85),
}
