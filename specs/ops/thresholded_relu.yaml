format: 1
op: ThresholdedRelu
cases:
  # The threshold itself gives 0.
  - name: default
    inputs:
      - {dtype: float32, data: [0.5, 1, 1.5]}
    outputs:
      - {dtype: float32, data: [0, 0, 1.5]}
  - name: negative_alpha
    attrs: {alpha: -2}
    inputs:
      - {dtype: float32, data: [-3, -2, -1]}
    outputs:
      - {dtype: float32, data: [0, 0, -1]}
