format: 1
op: Tanh
cases:
  - name: values
    inputs:
      - {dtype: float32, data: [-2, -0.5, 0.5, 1, 3]}
    outputs:
      - {dtype: float32, data: [-0.96402758, -0.462117157, 0.462117157, 0.761594156, 0.995054754]}
  - name: limits
    inputs:
      - {dtype: float32, data: [0, 1000, -inf, nan]}
    outputs:
      - {dtype: float32, data: [0, 1, -1, nan]}
