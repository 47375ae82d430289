format: 1
op: ArgMax
cases:
  - name: first_of_a_tie
    inputs:
      - {dtype: float32, data: [-3, -1, -1, -2]}
    outputs:
      - {dtype: int64, data: [1]}
  - name: last_of_a_tie
    attrs: {axis: -1, keepdims: 0, select_last_index: 1}
    inputs:
      - {dtype: float32, data: [[5, 5, 1], [0, 2, 2]]}
    outputs:
      - {dtype: int64, data: [1, 2]}
