format: 1
op: Softplus
cases:
  - name: values
    inputs:
      - {dtype: float32, data: [-2, -0.5, 0.5, 1, 3]}
    outputs:
      - {dtype: float32, data: [0.126928011, 0.474076984, 0.974076984, 1.31326169, 3.04858735]}
  - name: limits
    inputs:
      - {dtype: float32, data: [0, 1000, -1000]}
    outputs:
      - {dtype: float32, data: [0.693147181, 1000, 0]}
