format: 1
op: Attention
cases:
  # The scores are 0 and 2 / sqrt(4), so the result is e / (1 + e).
  - name: default_scale
    inputs:
      - {dtype: float32, shape: [1, 1, 1, 4], data: [1, 1, 1, 1]}
      - {dtype: float32, shape: [1, 1, 2, 4], data: [0, 0, 0, 0, 0.5, 0.5, 0.5, 0.5]}
      - {dtype: float32, shape: [1, 1, 2, 1], data: [0, 1]}
    outputs:
      - {dtype: float32, shape: [1, 1, 1, 1], data: [0.731058579]}
  # Equal scores average the visible values.
  - name: causal
    attrs: {is_causal: 1}
    inputs:
      - {dtype: float32, shape: [1, 1, 2, 1], data: [0, 0]}
      - {dtype: float32, shape: [1, 1, 2, 1], data: [0, 0]}
      - {dtype: float32, shape: [1, 1, 2, 1], data: [2, 6]}
    outputs:
      - {dtype: float32, shape: [1, 1, 2, 1], data: [2, 4]}
  - name: fully_masked_row_is_zero
    inputs:
      - {dtype: float32, shape: [1, 1, 2, 1], data: [0, 0]}
      - {dtype: float32, shape: [1, 1, 2, 1], data: [0, 0]}
      - {dtype: float32, shape: [1, 1, 2, 1], data: [2, 6]}
      - {dtype: bool, data: [[false, false], [false, true]]}
    outputs:
      - {dtype: float32, shape: [1, 1, 2, 1], data: [0, 6]}
  - name: neighbouring_heads_share_a_key_head
    inputs:
      - {dtype: float32, shape: [1, 4, 1, 1], data: [1, 1, 1, 1]}
      - {dtype: float32, shape: [1, 2, 1, 1], data: [1, 1]}
      - {dtype: float32, shape: [1, 2, 1, 1], data: [2, 6]}
    outputs:
      - {dtype: float32, shape: [1, 4, 1, 1], data: [2, 2, 6, 6]}
