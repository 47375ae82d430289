format: 1
op: Transpose
cases:
  - name: reverses_by_default
    inputs:
      - {dtype: float32, data: [[1, 2, 3], [4, 5, 6]]}
    outputs:
      - {dtype: float32, data: [[1, 4], [2, 5], [3, 6]]}
  - name: perm_is_not_its_inverse
    attrs: {perm: [1, 2, 0]}
    inputs:
      - {dtype: float32, data: [[[1, 2, 3]], [[4, 5, 6]]]}
    outputs:
      - {dtype: float32, data: [[[1, 4], [2, 5], [3, 6]]]}
