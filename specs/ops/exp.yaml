format: 1
op: Exp
cases:
  - name: values
    inputs:
      - {dtype: float32, data: [-2, -0.5, 0.5, 1, 3]}
    outputs:
      - {dtype: float32, data: [0.135335283, 0.60653066, 1.64872127, 2.71828183, 20.0855369]}
  - name: limits
    inputs:
      - {dtype: float32, data: [0, -inf, inf, 100]}
    outputs:
      - {dtype: float32, data: [1, 0, inf, inf]}
