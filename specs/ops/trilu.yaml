format: 1
op: Trilu
cases:
  - name: above_the_diagonal
    inputs:
      - {dtype: float32, data: [[1, 2, 3], [4, 5, 6]]}
      - {dtype: int64, data: 1}
    outputs:
      - {dtype: float32, data: [[0, 2, 3], [0, 0, 6]]}
  # Multiplying by a mask would give NaN.
  - name: removed_infinity_becomes_zero
    attrs: {upper: 0}
    inputs:
      - {dtype: float32, data: [[1, inf], [3, 4]]}
    outputs:
      - {dtype: float32, data: [[1, 0], [3, 4]]}
