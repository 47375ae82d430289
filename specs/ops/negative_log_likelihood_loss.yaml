format: 1
op: NegativeLogLikelihoodLoss
cases:
  # (1 + 2 * 4 + 5) / (1 + 2 + 1).
  - name: mean_divides_by_the_weights
    inputs:
      - {dtype: float32, data: [[-1, -2], [-3, -4], [-5, -6]]}
      - {dtype: int64, data: [0, 1, 0]}
      - {dtype: float32, data: [1, 2]}
    outputs:
      - {dtype: float32, data: 3.5}
  - name: ignored_target
    attrs: {reduction: none, ignore_index: -100}
    inputs:
      - {dtype: float32, data: [[-1, -2], [-3, -4], [-5, -6]]}
      - {dtype: int64, data: [1, -100, 0]}
    outputs:
      - {dtype: float32, data: [2, 0, 5]}
