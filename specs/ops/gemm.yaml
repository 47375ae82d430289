format: 1
op: Gemm
opset: 13
cases:
  - name: transposed_a_with_column_bias
    attrs: {transA: 1, alpha: 2, beta: 0.5}
    inputs:
      - {dtype: float32, data: [[1, 2], [3, 4]]}
      - {dtype: float32, data: [[1, 0], [0, 2]]}
      - {dtype: float32, data: [[10], [20]]}
    outputs:
      - {dtype: float32, data: [[7, 17], [14, 26]]}
  - name: transposed_b_without_bias
    attrs: {transB: 1}
    inputs:
      - {dtype: float32, data: [[1, 2]]}
      - {dtype: float32, data: [[3, 4], [5, 6]]}
    outputs:
      - {dtype: float32, data: [[11, 17]]}
  - name: zero_beta_ignores_nan
    opset: 29
    attrs: {beta: 0}
    inputs:
      - {dtype: float32, data: [[2]]}
      - {dtype: float32, data: [[3]]}
      - {dtype: float32, data: [[nan]]}
    outputs:
      - {dtype: float32, data: [[6]]}
