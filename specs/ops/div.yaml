format: 1
op: Div
cases:
  # Toward zero, not down.
  - name: truncates
    inputs:
      - {dtype: int32, data: [11, -11, 11, -11]}
      - {dtype: int32, data: [3, 3, -3, -3]}
    outputs:
      - {dtype: int32, data: [3, -3, -3, 3]}
  - name: by_zero
    inputs:
      - {dtype: float32, data: [1, -1, 0, 3]}
      - {dtype: float32, data: [0, 0, 0, 4]}
    outputs:
      - {dtype: float32, data: [inf, -inf, nan, 0.75]}
