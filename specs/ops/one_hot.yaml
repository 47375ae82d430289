format: 1
op: OneHot
cases:
  - name: negative_and_out_of_range
    inputs:
      - {dtype: int64, data: [-1, 3, 0]}
      - {dtype: int64, data: 3}
      - {dtype: float32, data: [2, 7]}
    outputs:
      - {dtype: float32, data: [[2, 2, 7], [2, 2, 2], [7, 2, 2]]}
  - name: classes_first
    attrs: {axis: 0}
    inputs:
      - {dtype: int64, data: [2, 0]}
      - {dtype: int64, data: 3}
      - {dtype: float32, data: [0, 1]}
    outputs:
      - {dtype: float32, data: [[0, 1], [0, 0], [1, 0]]}
