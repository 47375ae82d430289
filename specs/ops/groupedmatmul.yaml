format: 1
op: GroupedMatMul
opset: 29
cases:
  - name: each_row_picks_its_matrices
    inputs:
      - &rows {dtype: float32, data: [[1, 10], [2, 0]]}
      - &matrices {dtype: float32, data: [[[1, 2], [3, 4]], [[5, 6], [7, 8]]]}
      - {dtype: int64, data: [[1, 0], [1, 1]]}
    outputs:
      - {dtype: float32, data: [[[75, 86], [31, 42]], [[10, 12], [10, 12]]]}
  - name: transposed_with_each_groups_bias
    attrs: {transB: 1}
    inputs:
      - *rows
      - *matrices
      - {dtype: int32, data: [[1], [0]]}
      - {dtype: float32, data: [[100, 200], [300, 400]]}
    outputs:
      - {dtype: float32, data: [[[365, 487]], [[102, 206]]]}
