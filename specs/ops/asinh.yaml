format: 1
op: Asinh
cases:
  - name: values
    inputs:
      - {dtype: float32, data: [-10000, -1, 0.5, 1e+30]}
    outputs:
      - {dtype: float32, data: [-9.90348756, -0.881373587, 0.481211825, 69.7707]}
  - name: limits
    inputs:
      - {dtype: float32, data: [0, -inf]}
    outputs:
      - {dtype: float32, data: [0, -inf]}
