format: 1
op: EyeLike
cases:
  - name: upper_diagonal
    attrs: {k: 1}
    inputs:
      - {dtype: float32, data: [[7, 7, 7], [7, 7, 7]]}
    outputs:
      - {dtype: float32, data: [[0, 1, 0], [0, 0, 1]]}
  - name: other_dtype
    attrs: {k: -1, dtype: int64}
    inputs:
      - {dtype: float32, data: [[7, 7], [7, 7]]}
    outputs:
      - {dtype: int64, data: [[0, 0], [1, 0]]}
