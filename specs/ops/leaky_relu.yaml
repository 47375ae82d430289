format: 1
op: LeakyRelu
cases:
  - name: default
    inputs:
      - {dtype: float32, data: [-100, 0, 2]}
    outputs:
      - {dtype: float32, data: [-1, 0, 2]}
  # max(x, alpha * x) is right only for alpha up to 1.
  - name: steep
    attrs: {alpha: 3}
    inputs:
      - {dtype: float32, data: [-2, 2]}
    outputs:
      - {dtype: float32, data: [-6, 2]}
