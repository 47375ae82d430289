format: 1
op: BatchGather
cases:
  - name: each_row_has_its_own_indices
    attrs: {axis: 1, batch_dims: 1}
    inputs:
      - {dtype: float32, data: [[1, 2, 3], [4, 5, 6]]}
      - {dtype: int32, data: [[2, 0], [1, 1]]}
    outputs:
      - {dtype: float32, data: [[3, 1], [5, 5]]}
  - name: axis_beyond_the_batch
    attrs: {axis: 2, batch_dims: 1}
    inputs:
      - {dtype: float32, data: [[[1, 2], [3, 4]], [[5, 6], [7, 8]]]}
      - {dtype: int32, data: [1, 0]}
    outputs:
      - {dtype: float32, data: [[2, 4], [5, 7]]}
