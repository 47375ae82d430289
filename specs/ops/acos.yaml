format: 1
op: Acos
cases:
  - name: values
    inputs:
      - {dtype: float32, data: [-0.75, 0.25, 0.5]}
    outputs:
      - {dtype: float32, data: [2.41885841, 1.31811607, 1.04719755]}
  - name: limits
    inputs:
      - {dtype: float32, data: [1, -1, 2]}
    outputs:
      - {dtype: float32, data: [0, 3.14159265, nan]}
