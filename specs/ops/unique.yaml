format: 1
op: Unique
cases:
  - name: ascending
    inputs:
      - {dtype: float32, data: [3, 1, 3, 2]}
    outputs:
      - {dtype: float32, data: [1, 2, 3]}
      - {dtype: int64, data: [1, 3, 0]}
      - {dtype: int64, data: [2, 0, 2, 1]}
      - {dtype: int64, data: [1, 1, 2]}
  - name: rows_by_first_occurrence
    attrs: {axis: 0, sorted: 0}
    inputs:
      - {dtype: float32, data: [[2, 1], [1, 5], [2, 1]]}
    outputs:
      - {dtype: float32, data: [[2, 1], [1, 5]]}
      - {dtype: int64, data: [0, 1]}
      - {dtype: int64, data: [0, 1, 0]}
      - {dtype: int64, data: [2, 1]}
