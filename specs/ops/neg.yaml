format: 1
op: Neg
cases:
  - name: zeros
    inputs:
      - {dtype: float32, data: [0.0, -0.0, 2, -inf]}
    outputs:
      - {dtype: float32, data: [-0.0, 0.0, -2, inf]}
  - name: beyond_float64
    inputs:
      - {dtype: int64, data: [9007199254740993]}
    outputs:
      - {dtype: int64, data: [-9007199254740993]}
