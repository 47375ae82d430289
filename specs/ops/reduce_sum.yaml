format: 1
op: ReduceSum
cases:
  - name: last_axis
    attrs: {keepdims: 0}
    inputs:
      - {dtype: float32, data: [[1, -2, 3], [-4, 5, 6]]}
      - {dtype: int64, data: [-1]}
    outputs:
      - {dtype: float32, data: [2, 7]}
  - name: empty_set
    inputs:
      - {dtype: float32, shape: [2, 0], data: []}
      - {dtype: int64, data: [1]}
    outputs:
      - {dtype: float32, data: [[0], [0]]}
  # A sum taken in float64 can't end in an odd number.
  - name: int64_beyond_float64
    inputs:
      - {dtype: int64, data: [9007199254740992, 1, 2]}
    outputs:
      - {dtype: int64, data: [9007199254740995]}
  - name: noop_with_empty_axes
    attrs: {noop_with_empty_axes: 1}
    inputs:
      - {dtype: float32, data: [[1, -2, 3], [-4, 5, 6]]}
    outputs:
      - {dtype: float32, data: [[1, -2, 3], [-4, 5, 6]]}
