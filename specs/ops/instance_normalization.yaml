format: 1
op: InstanceNormalization
cases:
  # The variances are 4 and 16.
  - name: each_channel_alone
    attrs: {epsilon: 9}
    inputs:
      - {dtype: float32, data: [[[1, 5], [10, 2]]]}
      - {dtype: float32, data: [3, 1]}
      - {dtype: float32, data: [0, 1]}
    outputs:
      - {dtype: float32, data: [[[-1.66410059, 1.66410059], [1.8, 0.2]]]}
  # E[x^2] - E[x]^2 loses this variance of 1 in float32.
  - name: large_mean
    attrs: {epsilon: 3}
    inputs:
      - {dtype: float32, data: [[[9999, 10001]]]}
      - {dtype: float32, data: [1]}
      - {dtype: float32, data: [0]}
    outputs:
      - {dtype: float32, data: [[[-0.5, 0.5]]]}
