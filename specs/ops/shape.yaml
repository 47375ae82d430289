format: 1
op: Shape
cases:
  - name: negative_start
    attrs: {start: -2}
    inputs:
      - {dtype: float32, data: [[[1, 2, 3], [4, 5, 6]]]}
    outputs:
      - {dtype: int64, data: [2, 3]}
  - name: end_is_clamped
    attrs: {start: 1, end: 9}
    inputs:
      - {dtype: float32, data: [[1, 2, 3]]}
    outputs:
      - {dtype: int64, data: [3]}
