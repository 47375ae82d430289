format: 1
op: BatchNormalization
cases:
  - name: epsilon_is_inside_the_root
    attrs: {epsilon: 1}
    inputs:
      - {dtype: float32, data: [[5, 5], [1, -1]]}
      - {dtype: float32, data: [2, 3]}
      - {dtype: float32, data: [1, 0]}
      - {dtype: float32, data: [1, 2]}
      - {dtype: float32, data: [3, 8]}
    outputs:
      - {dtype: float32, data: [[5, 3], [1, -3]]}
  # The batch has mean 3 and variance 4.
  - name: training_uses_population_variance
    attrs: {training_mode: 1, momentum: 0.75, epsilon: 5}
    inputs:
      - {dtype: float32, data: [[1], [5]]}
      - {dtype: float32, data: [3]}
      - {dtype: float32, data: [1]}
      - {dtype: float32, data: [7]}
      - {dtype: float32, data: [8]}
    outputs:
      - {dtype: float32, data: [[-1], [3]]}
      - {dtype: float32, data: [6]}
      - {dtype: float32, data: [7]}
