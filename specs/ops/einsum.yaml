format: 1
op: Einsum
opset: 12
cases:
  - name: trace
    attrs: {equation: "ii->"}
    inputs:
      - {dtype: float32, data: [[1, 2], [3, 4]]}
    outputs:
      - {dtype: float32, data: 5}
  - name: implicit_output_is_sorted
    attrs: {equation: "ji"}
    inputs:
      - {dtype: float32, data: [[1, 2], [3, 4]]}
    outputs:
      - {dtype: float32, data: [[1, 3], [2, 4]]}
  - name: outer_product
    attrs: {equation: "i,j->ij"}
    inputs:
      - {dtype: float32, data: [1, 2]}
      - {dtype: float32, data: [3, 4, 5]}
    outputs:
      - {dtype: float32, data: [[3, 4, 5], [6, 8, 10]]}
