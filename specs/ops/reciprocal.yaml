format: 1
op: Reciprocal
cases:
  - name: values
    inputs:
      - {dtype: float32, data: [-2, -0.5, 0.5, 1, 3]}
    outputs:
      - {dtype: float32, data: [-0.5, -2.0, 2.0, 1.0, 0.333333333]}
  - name: limits
    inputs:
      - {dtype: float32, data: [0.0, -0.0, inf]}
    outputs:
      - {dtype: float32, data: [inf, -inf, 0]}
