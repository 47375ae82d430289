format: 1
op: Size
cases:
  - name: scalar
    inputs:
      - {dtype: float32, data: 7}
    outputs:
      - {dtype: int64, data: 1}
  - name: matrix
    inputs:
      - {dtype: float32, data: [[1, 2, 3], [4, 5, 6]]}
    outputs:
      - {dtype: int64, data: 6}
