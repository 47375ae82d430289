format: 1
op: Reshape
cases:
  - name: zero_copies_and_minus_one_infers
    inputs:
      - {dtype: float32, data: [[[1, 2]], [[3, 4]]]}
      - {dtype: int64, data: [0, -1]}
    outputs:
      - {dtype: float32, data: [[1, 2], [3, 4]]}
  - name: allowzero
    attrs: {allowzero: 1}
    inputs:
      - {dtype: float32, shape: [2, 0], data: []}
      - {dtype: int64, data: [0, 5]}
    outputs:
      - {dtype: float32, shape: [0, 5], data: []}
