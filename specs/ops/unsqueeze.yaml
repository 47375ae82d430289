format: 1
op: Unsqueeze
cases:
  - name: axes_count_in_the_output
    inputs:
      - {dtype: float32, data: [1, 2]}
      - {dtype: int64, data: [-1, 0]}
    outputs:
      - {dtype: float32, data: [[[1], [2]]]}
  - name: scalar
    inputs:
      - {dtype: float32, data: 7}
      - {dtype: int64, data: [0]}
    outputs:
      - {dtype: float32, data: [7]}
