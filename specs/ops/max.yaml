format: 1
op: Max
cases:
  - name: all_negative
    inputs:
      - {dtype: float32, data: [-3, -1, -inf]}
      - {dtype: float32, data: [-2, -5, -7]}
      - {dtype: float32, data: -4}
    outputs:
      - {dtype: float32, data: [-2, -1, -4]}
  - name: above_int32
    inputs:
      - {dtype: int64, data: [3000000000, 9007199254740993]}
      - {dtype: int64, data: [7, 9007199254740992]}
    outputs:
      - {dtype: int64, data: [3000000000, 9007199254740993]}
