format: 1
op: Col2Im
opset: 18
cases:
  - name: overlaps_add
    inputs:
      - {dtype: float32, data: [[[1, 2], [10, 20]]]}
      - {dtype: int64, data: [1, 3]}
      - {dtype: int64, data: [1, 2]}
    outputs:
      - {dtype: float32, shape: [1, 1, 1, 3], data: [1, 12, 20]}
  - name: pads_are_dropped
    attrs: {strides: [1, 2], pads: [0, 1, 0, 0]}
    inputs:
      - {dtype: float32, data: [[[1, 2], [10, 20]]]}
      - {dtype: int64, data: [1, 3]}
      - {dtype: int64, data: [1, 2]}
    outputs:
      - {dtype: float32, shape: [1, 1, 1, 3], data: [10, 2, 20]}
