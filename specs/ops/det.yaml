format: 1
op: Det
opset: 11
cases:
  - name: two_by_two
    inputs:
      - {dtype: float32, data: [[1, 2], [3, 4]]}
    outputs:
      - {dtype: float32, data: -2}
  - name: row_swap_flips_the_sign
    inputs:
      - {dtype: float32, data: [[0, 2, 0], [3, 0, 0], [0, 0, 4]]}
    outputs:
      - {dtype: float32, data: -24}
