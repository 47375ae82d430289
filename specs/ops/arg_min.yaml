format: 1
op: ArgMin
cases:
  - name: axis_zero_by_default
    inputs:
      - {dtype: float32, data: [[3, 1], [2, 1]]}
    outputs:
      - {dtype: int64, data: [[1, 0]]}
  # The two are equal as float64.
  - name: beyond_float64
    inputs:
      - {dtype: int64, data: [9007199254740993, 9007199254740992]}
    outputs:
      - {dtype: int64, data: [1]}
