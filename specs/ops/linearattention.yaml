format: 1
op: LinearAttention
opset: 27
cases:
  # The state is [3, 0] and then [8, 5].
  - name: linear_reads_after_it_writes
    attrs: {q_num_heads: 1, kv_num_heads: 1, update_rule: linear, scale: 1.0}
    inputs:
      - {dtype: float32, data: [[[1, 10], [1, 10]]]}
      - {dtype: float32, data: [[[1, 0], [1, 1]]]}
      - {dtype: float32, data: [[[3], [5]]]}
    outputs:
      - {dtype: float32, data: [[[3], [58]]]}
      - {dtype: float32, data: [[[[8], [5]]]]}
  # The state halves to [4, 2]. The key finds 4, so it writes 0.25 * (12 - 4).
  - name: gated_delta_decays_before_it_corrects
    attrs: {q_num_heads: 1, kv_num_heads: 1, scale: 1.0}
    inputs:
      - {dtype: float32, data: [[[1, 10]]]}
      - {dtype: float32, data: [[[1, 0]]]}
      - {dtype: float32, data: [[[12]]]}
      - {dtype: float32, data: [[[[8], [4]]]]}
      - {dtype: float32, data: [[[-0.6931472]]]}
      - {dtype: float32, data: [[[0.25]]]}
    outputs:
      - {dtype: float32, data: [[[26]]]}
      - {dtype: float32, data: [[[[6], [2]]]]}
  # Heads of width 4 are scaled by a half.
  - name: neighbouring_queries_share_a_state
    attrs: {q_num_heads: 4, kv_num_heads: 2, update_rule: linear}
    inputs:
      - {dtype: float32, data: [[[1, 0, 0, 0, 2, 0, 0, 0, 3, 0, 0, 0, 4, 0, 0, 0]]]}
      - {dtype: float32, data: [[[1, 0, 0, 0, 1, 0, 0, 0]]]}
      - {dtype: float32, data: [[[2, 20]]]}
    outputs:
      - {dtype: float32, data: [[[1, 2, 30, 40]]]}
      - {dtype: float32, shape: [1, 2, 4, 1], data: [2, 0, 0, 0, 20, 0, 0, 0]}
  - name: neighbouring_values_share_a_key
    opset: 29
    attrs: {q_num_heads: 2, kv_num_heads: 2, v_num_heads: 4, update_rule: linear}
    inputs:
      - {dtype: float32, data: [[[1, 2], [1, 2]]]}
      - {dtype: float32, data: [[[1, 10], [1, 10]]]}
      - {dtype: float32, data: [[[1, 2, 3, 4], [1, 1, 1, 1]]]}
    outputs:
      - {dtype: float32, data: [[[1, 2, 60, 80], [2, 3, 80, 100]]]}
      - {dtype: float32, shape: [1, 4, 1, 1], data: [2, 3, 40, 50]}
      - {dtype: float32, shape: [1, 2, 4, 1, 1], data: [1, 2, 30, 40, 2, 3, 40, 50]}
