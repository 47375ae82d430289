format: 1
op: Mul
cases:
  - name: per_row
    inputs:
      - {dtype: float32, data: [[1, 2], [3, 4]]}
      - {dtype: float32, data: [[0.5], [-2]]}
    outputs:
      - {dtype: float32, data: [[0.5, 1], [-6, -8]]}
  - name: wide_product
    inputs:
      - {dtype: int64, data: [4294967297, -3]}
      - {dtype: int64, data: [3, 2147483648]}
    outputs:
      - {dtype: int64, data: [12884901891, -6442450944]}
  - name: zero_times_infinity
    inputs:
      - {dtype: float32, data: [0, -2]}
      - {dtype: float32, data: [inf, inf]}
    outputs:
      - {dtype: float32, data: [nan, -inf]}
