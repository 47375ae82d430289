format: 1
op: IsNaN
cases:
  - name: float32
    inputs:
      - {dtype: float32, data: [nan, inf, -inf, 0]}
    outputs:
      - {dtype: bool, data: [true, false, false, false]}
  - name: float64
    inputs:
      - {dtype: float64, data: [nan, inf, -inf, 0]}
    outputs:
      - {dtype: bool, data: [true, false, false, false]}
