"""How much real models use each operator. Those not named here are rare."""

from opconform.definitions.registry import define

# Convolutional networks and transformers are mostly made of these.
_COMMON = """
    Add Sub Mul Div Pow Sqrt Exp Log Erf Max Min Clip Equal Less Greater Where Cast
    Relu LeakyRelu PRelu Sigmoid Tanh Gelu HardSigmoid HardSwish Softmax LogSoftmax
    MatMul Gemm Conv ConvTranspose MaxPool AveragePool GlobalAveragePool Resize Attention
    BatchNormalization LayerNormalization InstanceNormalization RMSNormalization
    ReduceMean ReduceSum ReduceMax ArgMax TopK CumSum
    Reshape Transpose Concat Split Slice Pad Expand Gather ScatterND
    QuantizeLinear DequantizeLinear QLinearConv MatMulInteger
"""
# Only some kinds of model have these, or their kernels do little.
_OCCASIONAL = """
    Abs Neg Reciprocal Sin Cos Floor Ceil Round Sign Mod Sum Mean
    And Or Not GreaterOrEqual LessOrEqual Elu Selu Softplus Mish Swish
    Einsum GlobalMaxPool GroupNormalization LpNormalization LRN RotaryEmbedding LSTM GRU
    ReduceMin ReduceProd ReduceL2 ReduceLogSumExp ArgMin
    Flatten Squeeze Unsqueeze Shape Tile Range ConstantOfShape Trilu OneHot NonZero
    DepthToSpace SpaceToDepth GatherElements GatherND ScatterElements
    GridSample RoiAlign NonMaxSuppression QLinearMatMul ConvInteger DynamicQuantizeLinear
"""

define(*_COMMON.split(), popularity=4)
define(*_OCCASIONAL.split(), popularity=2)
