format: 1
op: Split
cases:
  - name: last_part_is_smaller
    attrs: {num_outputs: 3}
    inputs:
      - {dtype: float32, data: [1, 2, 3, 4, 5]}
    outputs:
      - {dtype: float32, data: [1, 2]}
      - {dtype: float32, data: [3, 4]}
      - {dtype: float32, data: [5]}
  - name: given_sizes
    attrs: {axis: -1}
    inputs:
      - {dtype: float32, data: [[1, 2, 3], [4, 5, 6]]}
      - {dtype: int64, data: [1, 2]}
    outputs:
      - {dtype: float32, data: [[1], [4]]}
      - {dtype: float32, data: [[2, 3], [5, 6]]}
