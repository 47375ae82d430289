format: 1
op: GatherElements
cases:
  - name: negative_indices
    attrs: {axis: 1}
    inputs:
      - {dtype: float32, data: [[1, 2, 3], [4, 5, 6]]}
      - {dtype: int64, data: [[-1, 0], [1, -3]]}
    outputs:
      - {dtype: float32, data: [[3, 1], [5, 4]]}
  - name: indices_narrower_than_data
    inputs:
      - {dtype: float32, data: [[1, 2, 3], [4, 5, 6]]}
      - {dtype: int64, data: [[1, 0], [0, 1]]}
    outputs:
      - {dtype: float32, data: [[4, 2], [1, 5]]}
