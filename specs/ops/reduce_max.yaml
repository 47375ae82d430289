format: 1
op: ReduceMax
cases:
  - name: last_axis
    attrs: {keepdims: 0}
    inputs:
      - {dtype: float32, data: [[1, -2, 3], [-4, 5, 6]]}
      - {dtype: int64, data: [-1]}
    outputs:
      - {dtype: float32, data: [3, 6]}
  - name: empty_set
    inputs:
      - {dtype: float32, shape: [2, 0], data: []}
      - {dtype: int64, data: [1]}
    outputs:
      - {dtype: float32, data: [[-inf], [-inf]]}
  - name: all_negative
    inputs:
      - {dtype: float32, data: [-3, -1, -2]}
    outputs:
      - {dtype: float32, data: [-1]}
  - name: int64_neighbours
    inputs:
      - {dtype: int64, data: [9007199254740992, 9007199254740993]}
    outputs:
      - {dtype: int64, data: [9007199254740993]}
