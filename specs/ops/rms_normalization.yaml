format: 1
op: RMSNormalization
cases:
  # The mean square is 25.
  - name: mean_is_not_removed
    attrs: {epsilon: 11}
    inputs:
      - {dtype: float32, data: [[1, 7]]}
      - {dtype: float32, data: [6, 3]}
    outputs:
      - {dtype: float32, data: [[1, 3.5]]}
  - name: from_axis
    attrs: {axis: 0, epsilon: 3}
    inputs:
      - {dtype: float32, data: [[1, -1], [1, 1]]}
      - {dtype: float32, data: [[2, 4], [6, 8]]}
    outputs:
      - {dtype: float32, data: [[1, -2], [3, 4]]}
