format: 1
op: Shrink
cases:
  - name: default
    inputs:
      - {dtype: float32, data: [-1, -0.5, 0.5, 1]}
    outputs:
      - {dtype: float32, data: [-1, 0, 0, 1]}
  - name: bias
    attrs: {lambd: 1, bias: 0.75}
    inputs:
      - {dtype: float32, data: [-2, -1, 1, 2]}
    outputs:
      - {dtype: float32, data: [-1.25, 0, 0, 1.25]}
