format: 1
op: Range
cases:
  - name: count_rounds_up
    inputs:
      - {dtype: int32, data: 10}
      - {dtype: int32, data: 3}
      - {dtype: int32, data: -3}
    outputs:
      - {dtype: int32, data: [10, 7, 4]}
  - name: limit_is_excluded
    inputs:
      - {dtype: float32, data: 0.5}
      - {dtype: float32, data: 1.25}
      - {dtype: float32, data: 0.25}
    outputs:
      - {dtype: float32, data: [0.5, 0.75, 1]}
