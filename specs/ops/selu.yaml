format: 1
op: Selu
cases:
  - name: values
    inputs:
      - {dtype: float32, data: [-2, -0.5, 0.5, 1, 3]}
    outputs:
      - {dtype: float32, data: [-1.52016647, -0.69175819, 0.525350511, 1.05070102, 3.15210307]}
  - name: limits
    inputs:
      - {dtype: float32, data: [0, inf, -inf]}
    outputs:
      - {dtype: float32, data: [0, inf, -1.75809933]}
