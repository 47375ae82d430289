format: 1
op: MaxPool
opset: 12
cases:
  - name: padding_never_wins
    attrs: {kernel_shape: [2], pads: [1, 1]}
    inputs:
      - {dtype: float32, shape: [1, 1, 3], data: [-3, -1, -2]}
    outputs:
      - {dtype: float32, shape: [1, 1, 4], data: [-3, -1, -1, -2]}
  - name: column_major_indices
    attrs: {kernel_shape: [2, 3], storage_order: 1}
    inputs:
      - {dtype: float32, shape: [1, 1, 2, 3], data: [1, 9, 3, 4, 5, 6]}
    outputs:
      - {dtype: float32, shape: [1, 1, 1, 1], data: [9]}
      - {dtype: int64, shape: [1, 1, 1, 1], data: [2]}
  - name: ceil_mode_keeps_a_partial_window
    attrs: {kernel_shape: [2], strides: [2], ceil_mode: 1}
    inputs:
      - {dtype: float32, shape: [1, 1, 3], data: [1, 2, 3]}
    outputs:
      - {dtype: float32, shape: [1, 1, 2], data: [2, 3]}
