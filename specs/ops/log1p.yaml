format: 1
op: Log1p
cases:
  - name: values
    inputs:
      - {dtype: float32, data: [1e-08, -1e-08, 1]}
    outputs:
      - {dtype: float32, data: [9.99999995e-9, -1.0e-8, 0.693147181]}
  - name: limits
    inputs:
      - {dtype: float32, data: [-0.0, -1, -2, inf]}
    outputs:
      - {dtype: float32, data: [-0.0, -inf, nan, inf]}
