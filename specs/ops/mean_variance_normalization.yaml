format: 1
op: MeanVarianceNormalization
cases:
  - name: per_channel_by_default
    inputs:
      - {dtype: float32, shape: [1, 2, 1, 2], data: [1, 5, 3, -3]}
    outputs:
      - {dtype: float32, shape: [1, 2, 1, 2], data: [-1, 1, 1, -1]}
  - name: epsilon_is_outside_the_root
    opset: 29
    attrs: {axes: [1], epsilon: 2}
    inputs:
      - {dtype: float32, data: [[1, 5]]}
    outputs:
      - {dtype: float32, data: [[-0.5, 0.5]]}
