format: 1
op: ScatterND
cases:
  - name: whole_row
    inputs:
      - {dtype: float32, data: [[1, 2], [3, 4]]}
      - {dtype: int64, data: [[-1]]}
      - {dtype: float32, data: [[8, 9]]}
    outputs:
      - {dtype: float32, data: [[1, 2], [8, 9]]}
  - name: max_includes_the_data
    attrs: {reduction: max}
    inputs:
      - {dtype: float32, data: [-1, -9, -3]}
      - {dtype: int64, data: [[0], [1], [1]]}
      - {dtype: float32, data: [-5, -4, -7]}
    outputs:
      - {dtype: float32, data: [-1, -4, -3]}
