format: 1
op: SoftmaxCrossEntropyLoss
cases:
  # ln 2 for each sample.
  - name: equal_scores
    inputs:
      - {dtype: float32, data: [[7, 7], [200, 200]]}
      - {dtype: int64, data: [0, 1]}
    outputs:
      - {dtype: float32, data: 0.693147181}
      - {dtype: float32, data: [[-0.693147181, -0.693147181], [-0.693147181, -0.693147181]]}
  # 4 ln 2.
  - name: weighted_sum
    attrs: {reduction: sum}
    inputs:
      - {dtype: float32, data: [[0, 0], [0, 0]]}
      - {dtype: int64, data: [0, 1]}
      - {dtype: float32, data: [1, 3]}
    outputs:
      - {dtype: float32, data: 2.77258872}
