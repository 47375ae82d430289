format: 1
op: Add
cases:
  - name: broadcast_both_ways
    inputs:
      - {dtype: float32, data: [[1], [2]]}
      - {dtype: float32, data: [10, 20, 30]}
    outputs:
      - {dtype: float32, data: [[11, 21, 31], [12, 22, 32]]}
  # 2^53 + 1 is lost by a kernel that adds in floating point.
  - name: beyond_float64
    inputs:
      - {dtype: int64, data: [9007199254740992, -5]}
      - {dtype: int64, data: [1, 2]}
    outputs:
      - {dtype: int64, data: [9007199254740993, -3]}
  - name: infinities
    inputs:
      - {dtype: float32, data: [inf, inf, 1]}
      - {dtype: float32, data: [1, -inf, nan]}
    outputs:
      - {dtype: float32, data: [inf, nan, nan]}
