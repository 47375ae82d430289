format: 1
op: ReduceL2
cases:
  - name: pythagorean_rows
    attrs: {keepdims: 0}
    inputs:
      - {dtype: float32, data: [[3, -4], [5, 12]]}
      - {dtype: int64, data: [1]}
    outputs:
      - {dtype: float32, data: [5, 13]}
  - name: all_axes
    inputs:
      - {dtype: float32, data: [[1, 2], [-2, 4]]}
    outputs:
      - {dtype: float32, data: [[5]]}
