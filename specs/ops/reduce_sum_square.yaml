format: 1
op: ReduceSumSquare
cases:
  - name: last_axis
    attrs: {keepdims: 0}
    inputs:
      - {dtype: float32, data: [[1, -2, 3], [-4, 5, 6]]}
      - {dtype: int64, data: [-1]}
    outputs:
      - {dtype: float32, data: [14, 77]}
  - name: empty_set
    inputs:
      - {dtype: float32, shape: [2, 0], data: []}
      - {dtype: int64, data: [1]}
    outputs:
      - {dtype: float32, data: [[0], [0]]}
  - name: noop_still_squares
    attrs: {noop_with_empty_axes: 1}
    inputs:
      - {dtype: float32, data: [2, -3]}
    outputs:
      - {dtype: float32, data: [4, 9]}
