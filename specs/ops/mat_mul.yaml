format: 1
op: MatMul
opset: 13
cases:
  - name: two_by_two
    inputs:
      - {dtype: float32, data: [[1, 2], [3, 4]]}
      - {dtype: float32, data: [[5, 6], [7, 8]]}
    outputs:
      - {dtype: float32, data: [[19, 22], [43, 50]]}
  # The vector's added axis is removed again.
  - name: vector_times_batch
    inputs:
      - {dtype: float32, data: [1, 2]}
      - {dtype: float32, shape: [2, 2, 1], data: [1, 2, 3, 4]}
    outputs:
      - {dtype: float32, data: [[5], [11]]}
  - name: int64_beyond_float64
    inputs:
      - {dtype: int64, data: [[9007199254740992, 1]]}
      - {dtype: int64, data: [[1], [1]]}
    outputs:
      - {dtype: int64, data: [[9007199254740993]]}
