format: 1
op: GroupNormalization
cases:
  # Each group has variance 1.
  - name: scale_is_per_channel
    attrs: {num_groups: 2, epsilon: 3}
    inputs:
      - {dtype: float32, shape: [1, 4, 1], data: [0, 2, 7, 5]}
      - {dtype: float32, data: [2, 4, 6, 8]}
      - {dtype: float32, data: [0, 0, 0, 1]}
    outputs:
      - {dtype: float32, shape: [1, 4, 1], data: [-1, 2, 3, -3]}
  - name: one_group
    attrs: {num_groups: 1, epsilon: 5}
    inputs:
      - {dtype: float32, shape: [1, 2, 2], data: [0, 0, 4, 4]}
      - {dtype: float32, data: [3, 6]}
      - {dtype: float32, data: [1, 0]}
    outputs:
      - {dtype: float32, shape: [1, 2, 2], data: [-1, -1, 4, 4]}
