format: 1
op: GreaterOrEqual
cases:
  # NaN is unordered, and the two zeros are equal.
  - name: nan_and_zeros
    inputs:
      - {dtype: float32, data: [1, 2, 3, nan, -0.0]}
      - {dtype: float32, data: [2, 2, 2, nan, 0.0]}
    outputs:
      - {dtype: bool, data: [false, true, true, false, true]}
  - name: beyond_float64
    inputs:
      - {dtype: int64, data: [9007199254740992, 4294967296]}
      - {dtype: int64, data: [9007199254740993, 0]}
    outputs:
      - {dtype: bool, data: [false, true]}
