format: 1
op: Celu
cases:
  - name: default
    inputs:
      - {dtype: float32, data: [-2, -0.5, 0.5, 1, 3]}
    outputs:
      - {dtype: float32, data: [-0.864664717, -0.39346934, 0.5, 1.0, 3.0]}
  # Unlike in Elu, alpha also divides the exponent.
  - name: alpha
    attrs: {alpha: 2}
    inputs:
      - {dtype: float32, data: [-2, -0.5, 0.5, 1, 3]}
    outputs:
      - {dtype: float32, data: [-1.26424112, -0.442398434, 0.5, 1.0, 3.0]}
