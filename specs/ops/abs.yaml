format: 1
op: Abs
cases:
  - name: zeros
    inputs:
      - {dtype: float32, data: [-0.0, -2, -inf, nan]}
    outputs:
      - {dtype: float32, data: [0.0, 2, inf, nan]}
  - name: beyond_float64
    inputs:
      - {dtype: int64, data: [-9007199254740993, 3]}
    outputs:
      - {dtype: int64, data: [9007199254740993, 3]}
