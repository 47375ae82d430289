format: 1
op: Cos
cases:
  - name: values
    inputs:
      - {dtype: float32, data: [-2, -0.5, 0.5, 1, 3]}
    outputs:
      - {dtype: float32, data: [-0.416146837, 0.877582562, 0.877582562, 0.540302306, -0.989992497]}
  - name: limits
    inputs:
      - {dtype: float32, data: [0, inf]}
    outputs:
      - {dtype: float32, data: [1, nan]}
