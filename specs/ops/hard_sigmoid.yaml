format: 1
op: HardSigmoid
cases:
  - name: default
    inputs:
      - {dtype: float32, data: [-3, -1, 0, 2, 3]}
    outputs:
      - {dtype: float32, data: [0, 0.3, 0.5, 0.9, 1]}
  - name: alpha_and_beta
    attrs: {alpha: 0.5, beta: 0.25}
    inputs:
      - {dtype: float32, data: [-1, 0, 1, 2]}
    outputs:
      - {dtype: float32, data: [0, 0.25, 0.75, 1]}
