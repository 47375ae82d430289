format: 1
op: Expm1
cases:
  - name: values
    inputs:
      - {dtype: float32, data: [1e-08, -1e-08, 1]}
    outputs:
      - {dtype: float32, data: [1.0e-8, -9.99999995e-9, 1.71828183]}
  - name: limits
    inputs:
      - {dtype: float32, data: [-0.0, -inf, inf]}
    outputs:
      - {dtype: float32, data: [-0.0, -1, inf]}
