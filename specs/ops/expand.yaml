format: 1
op: Expand
cases:
  - name: both_sides_broadcast
    inputs:
      - {dtype: float32, data: [[1], [2]]}
      - {dtype: int64, data: [1, 3]}
    outputs:
      - {dtype: float32, data: [[1, 1, 1], [2, 2, 2]]}
  - name: shape_of_lower_rank
    inputs:
      - {dtype: float32, data: [[1, 2]]}
      - {dtype: int64, data: [1]}
    outputs:
      - {dtype: float32, data: [[1, 2]]}
