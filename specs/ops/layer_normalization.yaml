format: 1
op: LayerNormalization
cases:
  # Each row has variance 4.
  - name: statistics
    attrs: {epsilon: 5}
    inputs:
      - {dtype: float32, data: [[1, 5], [-3, 1]]}
      - {dtype: float32, data: [3, 6]}
      - {dtype: float32, data: [0, 1]}
    outputs:
      - {dtype: float32, data: [[-2, 5], [-2, 5]]}
      - {dtype: float32, data: [[3], [-1]]}
      - {dtype: float32, data: [[0.333333333], [0.333333333]]}
  - name: from_axis_without_bias
    attrs: {axis: 0, epsilon: 3}
    inputs:
      - {dtype: float32, data: [[0, 0], [2, 2]]}
      - {dtype: float32, data: [[1, 2], [3, 4]]}
    outputs:
      - {dtype: float32, data: [[-0.5, -1], [1.5, 2]]}
