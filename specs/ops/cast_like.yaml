format: 1
op: CastLike
cases:
  - name: truncates
    inputs:
      - {dtype: float32, data: [1.75, -1.75]}
      - {dtype: int32, data: [0]}
    outputs:
      - {dtype: int32, data: [1, -1]}
  # Any set bit counts, not only the low ones.
  - name: to_bool
    inputs:
      - {dtype: int64, data: [0, 256, 4294967296]}
      - {dtype: bool, data: true}
    outputs:
      - {dtype: bool, data: [false, true, true]}
