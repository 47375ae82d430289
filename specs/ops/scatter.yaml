format: 1
op: Scatter
opset: 10
cases:
  - name: down_the_columns
    inputs:
      - {dtype: float32, data: [[1, 2], [3, 4], [5, 6]]}
      - {dtype: int64, data: [[2, 0]]}
      - {dtype: float32, data: [[9, 8]]}
    outputs:
      - {dtype: float32, data: [[1, 8], [3, 4], [9, 6]]}
  - name: negative_axis
    attrs: {axis: -1}
    inputs:
      - {dtype: int32, data: [[1, 2, 3], [4, 5, 6]]}
      - {dtype: int32, data: [[2], [0]]}
      - {dtype: int32, data: [[9], [8]]}
    outputs:
      - {dtype: int32, data: [[1, 2, 9], [8, 5, 6]]}
