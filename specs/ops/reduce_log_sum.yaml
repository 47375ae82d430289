format: 1
op: ReduceLogSum
cases:
  # ln 1 and ln 8.
  - name: rows
    attrs: {keepdims: 0}
    inputs:
      - {dtype: float32, data: [[0.25, 0.75], [3, 5]]}
      - {dtype: int64, data: [1]}
    outputs:
      - {dtype: float32, data: [0, 2.07944154]}
  - name: empty_set
    attrs: {keepdims: 0}
    inputs:
      - {dtype: float32, shape: [2, 0], data: []}
      - {dtype: int64, data: [1]}
    outputs:
      - {dtype: float32, data: [-inf, -inf]}
