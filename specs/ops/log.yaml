format: 1
op: Log
cases:
  - name: values
    inputs:
      - {dtype: float32, data: [0.5, 2, 10]}
    outputs:
      - {dtype: float32, data: [-0.693147181, 0.693147181, 2.30258509]}
  - name: limits
    inputs:
      - {dtype: float32, data: [1, 0, -1, inf]}
    outputs:
      - {dtype: float32, data: [0, -inf, nan, inf]}
