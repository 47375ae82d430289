"""Which operators optimisers look for after which. A random graph leans towards these."""

_ACTIVATIONS = "Relu Relu Clip LeakyRelu Sigmoid Tanh HardSigmoid HardSwish"
_AFFINE = "Add Add Mul Mul Sub Div BatchNormalization"
_RESHAPES = "Reshape Reshape Flatten Squeeze Unsqueeze"
_WINDOWS = "Conv Conv MaxPool AveragePool"
_PRODUCTS = "MatMul MatMul Gemm"
_REDUCTIONS = "ReduceSum ReduceMean ReduceMax ReduceMin ArgMax"
_COMPARISONS = "Less Greater LessOrEqual GreaterOrEqual Equal"

_FOLLOWERS = {
    "Conv ConvTranspose": f"{_AFFINE} {_AFFINE} BatchNormalization {_ACTIVATIONS} {_WINDOWS}",
    "MatMul Gemm Einsum": f"{_AFFINE} {_AFFINE} {_ACTIVATIONS} Softmax Transpose Reshape MatMul",
    "BatchNormalization InstanceNormalization": f"{_AFFINE} {_ACTIVATIONS} Conv",
    "LayerNormalization RMSNormalization": f"Add Mul Cast {_PRODUCTS}",
    "Pad": f"{_WINDOWS} {_WINDOWS} Pad Slice",
    "MaxPool AveragePool Resize": f"Relu Mul Add Transpose QuantizeLinear {_WINDOWS}",
    "Transpose": (
        f"Transpose Transpose {_PRODUCTS} {_REDUCTIONS} {_RESHAPES} Add Mul Relu Softmax Concat "
        "Split Slice Pad Gather Tile Cast QuantizeLinear Resize Where"
    ),
    "Reshape Flatten Squeeze Unsqueeze": f"{_RESHAPES} {_PRODUCTS} Transpose Add Relu Softmax",
    "Add Sub": f"{_AFFINE} Relu LayerNormalization Softmax Neg Pow Conv MatMul",
    "Mul Div": f"{_AFFINE} {_PRODUCTS} Conv Softmax MaxPool ReduceMax ReduceSum Relu",
    "Relu Clip Max Min": "Relu Clip Clip Max Min QuantizeLinear MaxPool Mul",
    "Sigmoid HardSigmoid Tanh Erf Softplus": "Mul Mul Add Tanh Log",
    "Neg Abs": "Neg Abs Add Sub Mul Relu Exp Max ReduceMax ReduceSum",
    "Exp Log Softmax": "Log Exp ReduceSum Div Mul MatMul ArgMax",
    "Sqrt Reciprocal Pow": "Reciprocal Sqrt Pow Mul Div ReduceMean ReduceSum",
    "ReduceSum ReduceMean ReduceMax ReduceMin": f"{_REDUCTIONS} Sqrt Div Unsqueeze Squeeze Reshape",
    "Cast CastLike": "Cast Cast Cast Add Mul MatMul Transpose Equal",
    "DequantizeLinear": (
        f"{_WINDOWS} {_PRODUCTS} Add Mul Relu Clip Sigmoid Softmax Concat Transpose Reshape Slice "
        "Gather Resize ReduceMax GlobalAveragePool QuantizeLinear"
    ),
    "Concat Split Slice Gather": "Concat Slice Slice Split Gather Squeeze Unsqueeze Relu",
    "Expand Tile": "Add Mul ReduceSum ReduceMean Expand Cast Gather",
    f"{_COMPARISONS} Not And Or Xor": "Not Not And Or Cast Cast",
}
FOLLOWERS = {op: tuple(later.split()) for ops, later in _FOLLOWERS.items() for op in ops.split()}

# What one of these does is often undone a node later.
BRACKETS = {
    "Transpose": "Transpose",
    "Reshape": "Reshape",
    "Unsqueeze": "Squeeze",
    "Cast": "Cast",
    "DequantizeLinear": "QuantizeLinear",
}
