format: 1
op: Cosh
cases:
  - name: values
    inputs:
      - {dtype: float32, data: [-2, -0.5, 0.5, 1, 3]}
    outputs:
      - {dtype: float32, data: [3.76219569, 1.12762597, 1.12762597, 1.54308063, 10.067662]}
  - name: limits
    inputs:
      - {dtype: float32, data: [0, 100, -inf]}
    outputs:
      - {dtype: float32, data: [1, inf, inf]}
