format: 1
op: Erf
cases:
  - name: values
    inputs:
      - {dtype: float32, data: [-2, -0.5, 0.5, 1, 3]}
    outputs:
      - {dtype: float32, data: [-0.995322265, -0.520499878, 0.520499878, 0.842700793, 0.99997791]}
  - name: limits
    inputs:
      - {dtype: float32, data: [0, 30, -inf, nan]}
    outputs:
      - {dtype: float32, data: [0, 1, -1, nan]}
