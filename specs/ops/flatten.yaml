format: 1
op: Flatten
cases:
  - name: axis_zero_gives_one_row
    attrs: {axis: 0}
    inputs:
      - {dtype: float32, data: [[1, 2], [3, 4]]}
    outputs:
      - {dtype: float32, data: [[1, 2, 3, 4]]}
  - name: axis_equal_to_the_rank
    attrs: {axis: 2}
    inputs:
      - {dtype: float32, data: [[1, 2], [3, 4]]}
    outputs:
      - {dtype: float32, data: [[1], [2], [3], [4]]}
