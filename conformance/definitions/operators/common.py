"""The operators of which convolutional networks and transformers are mostly made."""

from opconform.definitions.registry import define

_COMMON = """
    Add Sub Mul Div Pow Sqrt Exp Log Erf Max Min Clip Equal Less Greater Where Cast
    Relu LeakyRelu PRelu Sigmoid Tanh Gelu HardSigmoid HardSwish Softmax LogSoftmax
    MatMul Gemm Conv ConvTranspose MaxPool AveragePool GlobalAveragePool Resize Attention
    BatchNormalization LayerNormalization InstanceNormalization RMSNormalization
    ReduceMean ReduceSum ReduceMax ArgMax TopK CumSum
    Reshape Transpose Concat Split Slice Pad Expand Gather ScatterND
    QuantizeLinear DequantizeLinear QLinearConv MatMulInteger
"""

define(*_COMMON.split(), is_common=True)
