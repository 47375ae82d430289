format: 1
op: BitwiseNot
cases:
  - name: bytes
    inputs:
      - {dtype: uint8, data: [0, 15, 255]}
    outputs:
      - {dtype: uint8, data: [255, 240, 0]}
  - name: negative
    inputs:
      - {dtype: int64, data: [0, -4, 4294967296]}
    outputs:
      - {dtype: int64, data: [-1, 3, -4294967297]}
