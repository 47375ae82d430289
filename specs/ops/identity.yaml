format: 1
op: Identity
cases:
  - name: special_values
    inputs:
      - {dtype: float32, data: [-0.0, inf, nan]}
    outputs:
      - {dtype: float32, data: [-0.0, inf, nan]}
  - name: all_64_bits
    inputs:
      - {dtype: int64, data: [9007199254740993, -9223372036854775808]}
    outputs:
      - {dtype: int64, data: [9007199254740993, -9223372036854775808]}
