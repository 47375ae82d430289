format: 1
op: Softsign
cases:
  - name: values
    inputs:
      - {dtype: float32, data: [-2, -0.5, 0.5, 1, 3]}
    outputs:
      - {dtype: float32, data: [-0.666666667, -0.333333333, 0.333333333, 0.5, 0.75]}
  - name: limits
    inputs:
      - {dtype: float32, data: [0, 1e30, -1e30]}
    outputs:
      - {dtype: float32, data: [0, 1, -1]}
