format: 1
op: BitwiseOr
cases:
  - name: bytes
    inputs:
      - {dtype: uint8, data: [12, 255]}
      - {dtype: uint8, data: [10, 15]}
    outputs:
      - {dtype: uint8, data: [14, 255]}
  - name: negative
    inputs:
      - {dtype: int64, data: [-1, -4]}
      - {dtype: int64, data: [4294967296, 5]}
    outputs:
      - {dtype: int64, data: [-1, -3]}
