format: 1
op: CDist
opset: 18
cases:
  - name: euclidean_by_default
    inputs:
      - {dtype: float32, data: [[0, 0], [3, 0]]}
      - {dtype: float32, data: [[3, 4]]}
    outputs:
      - {dtype: float32, data: [[5], [4]]}
  - name: p_0_counts_differences
    attrs: {p: 0}
    inputs:
      - {dtype: float32, data: [[0, 0], [3, 0]]}
      - {dtype: float32, data: [[3, 4]]}
    outputs:
      - {dtype: float32, data: [[2], [1]]}
  - name: p_1
    attrs: {p: 1}
    inputs:
      - {dtype: float32, data: [[0, 0], [3, 0]]}
      - {dtype: float32, data: [[3, 4]]}
    outputs:
      - {dtype: float32, data: [[7], [4]]}
  - name: p_inf
    attrs: {p: inf}
    inputs:
      - {dtype: float32, data: [[0, 0], [3, 0]]}
      - {dtype: float32, data: [[3, 4]]}
    outputs:
      - {dtype: float32, data: [[4], [4]]}
