format: 1
op: Sqrt
cases:
  - name: values
    inputs:
      - {dtype: float32, data: [0.25, 2, 9]}
    outputs:
      - {dtype: float32, data: [0.5, 1.41421356, 3.0]}
  - name: limits
    inputs:
      - {dtype: float32, data: [0, -1, inf]}
    outputs:
      - {dtype: float32, data: [0, nan, inf]}
