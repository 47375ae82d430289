# An NPU that computes only on quantised int8 images.
format: 1
dtypes: [int8]
quantised: true
ranks: [4]
longest_axis: 2048
opsets: 13-17
constant: [weights, biases, settings]
quantisation:
  activations: {per_channel: false}
  weights: {symmetric: true}
operators:
  Add:
  AveragePool:
  Concat:
  Conv:
    attributes: {kernel_shape: 1-7, strides: [1, 2]}
  Gemm:
    ranks: [2]
  GlobalAveragePool:
  MaxPool:
  Mul:
  Relu:
  Reshape:
    ranks: [2, 4]
  Resize:
    attributes: {mode: [nearest, linear]}
  Sigmoid:
