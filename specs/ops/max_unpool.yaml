format: 1
op: MaxUnpool
opset: 11
cases:
  - name: zeros_elsewhere
    attrs: {kernel_shape: [2], strides: [2]}
    inputs:
      - {dtype: float32, shape: [1, 1, 2], data: [5, -7]}
      - {dtype: int64, shape: [1, 1, 2], data: [1, 2]}
    outputs:
      - {dtype: float32, shape: [1, 1, 4], data: [0, 5, -7, 0]}
  - name: indices_count_across_channels
    attrs: {kernel_shape: [2], strides: [2]}
    inputs:
      - {dtype: float32, shape: [1, 2, 1], data: [5, 7]}
      - {dtype: int64, shape: [1, 2, 1], data: [0, 3]}
    outputs:
      - {dtype: float32, shape: [1, 2, 2], data: [5, 0, 0, 7]}
