format: 1
op: ReduceProd
cases:
  - name: last_axis
    attrs: {keepdims: 0}
    inputs:
      - {dtype: float32, data: [[1, -2, 3], [-4, 5, 6]]}
      - {dtype: int64, data: [-1]}
    outputs:
      - {dtype: float32, data: [-6, -120]}
  - name: empty_set
    inputs:
      - {dtype: float32, shape: [2, 0], data: []}
      - {dtype: int64, data: [1]}
    outputs:
      - {dtype: float32, data: [[1], [1]]}
