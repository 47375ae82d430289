format: 1
op: TensorScatter
cases:
  - name: each_sample_at_its_own_index
    attrs: {axis: 1}
    inputs:
      - {dtype: float32, data: [[1, 2, 3], [4, 5, 6]]}
      - {dtype: float32, data: [[8], [9]]}
      - {dtype: int64, data: [2, 0]}
    outputs:
      - {dtype: float32, data: [[1, 2, 8], [9, 5, 6]]}
  - name: circular_wraps
    attrs: {axis: 1, mode: circular}
    inputs:
      - {dtype: float32, data: [[1, 2, 3]]}
      - {dtype: float32, data: [[8, 9]]}
      - {dtype: int64, data: [2]}
    outputs:
      - {dtype: float32, data: [[9, 2, 8]]}
