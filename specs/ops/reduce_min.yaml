format: 1
op: ReduceMin
cases:
  - name: last_axis
    attrs: {keepdims: 0}
    inputs:
      - {dtype: float32, data: [[1, -2, 3], [-4, 5, 6]]}
      - {dtype: int64, data: [-1]}
    outputs:
      - {dtype: float32, data: [-2, -4]}
  - name: empty_set
    inputs:
      - {dtype: float32, shape: [2, 0], data: []}
      - {dtype: int64, data: [1]}
    outputs:
      - {dtype: float32, data: [[inf], [inf]]}
  - name: bool
    opset: 20
    attrs: {keepdims: 0}
    inputs:
      - {dtype: bool, data: [[true, false], [true, true]]}
      - {dtype: int64, data: [1]}
    outputs:
      - {dtype: bool, data: [false, true]}
