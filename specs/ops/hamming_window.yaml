format: 1
op: HammingWindow
cases:
  # Before opset 29 the coefficients are 25/46 and 21/46.
  - name: periodic
    inputs:
      - {dtype: int64, data: 4}
    outputs:
      - {dtype: float32, data: [0.0869565217, 0.543478261, 1, 0.543478261]}
  - name: symmetric
    attrs: {periodic: 0}
    inputs:
      - {dtype: int64, data: 5}
    outputs:
      - {dtype: float32, data: [0.0869565217, 0.543478261, 1, 0.543478261, 0.0869565217]}
  - name: coefficients_from_29
    opset: 29
    inputs:
      - {dtype: int64, data: 4}
    outputs:
      - {dtype: float32, data: [0.08, 0.54, 1, 0.54]}
