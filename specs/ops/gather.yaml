format: 1
op: Gather
cases:
  - name: negative_indices_on_columns
    attrs: {axis: 1}
    inputs:
      - {dtype: float32, data: [[1, 2, 3], [4, 5, 6]]}
      - {dtype: int64, data: [-1, 0]}
    outputs:
      - {dtype: float32, data: [[3, 1], [6, 4]]}
  - name: scalar_index_drops_the_axis
    inputs:
      - {dtype: float32, data: [[1, 2], [3, 4]]}
      - {dtype: int64, data: 1}
    outputs:
      - {dtype: float32, data: [3, 4]}
