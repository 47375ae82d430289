format: 1
op: Acosh
cases:
  - name: values
    inputs:
      - {dtype: float32, data: [1.5, 2, 1e+30]}
    outputs:
      - {dtype: float32, data: [0.96242365, 1.3169579, 69.7707]}
  - name: limits
    inputs:
      - {dtype: float32, data: [1, 0.5, inf]}
    outputs:
      - {dtype: float32, data: [0, nan, inf]}
