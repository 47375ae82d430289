format: 1
op: BitwiseAnd
cases:
  - name: bytes
    inputs:
      - {dtype: uint8, data: [12, 255]}
      - {dtype: uint8, data: [10, 15]}
    outputs:
      - {dtype: uint8, data: [8, 15]}
  - name: negative
    inputs:
      - {dtype: int64, data: [-1, -4]}
      - {dtype: int64, data: [4294967296, 5]}
    outputs:
      - {dtype: int64, data: [4294967296, 4]}
