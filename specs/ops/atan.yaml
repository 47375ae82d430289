format: 1
op: Atan
cases:
  - name: values
    inputs:
      - {dtype: float32, data: [-2, -0.5, 0.5, 1, 3]}
    outputs:
      - {dtype: float32, data: [-1.10714872, -0.463647609, 0.463647609, 0.785398163, 1.24904577]}
  - name: limits
    inputs:
      - {dtype: float32, data: [0, inf, -inf]}
    outputs:
      - {dtype: float32, data: [0, 1.57079633, -1.57079633]}
