format: 1
op: BitCast
cases:
  - name: float_bits
    attrs: {to: uint32}
    inputs:
      - {dtype: float32, data: [1, -0.0, inf]}
    outputs:
      - {dtype: uint32, data: [0x3f800000, 0x80000000, 0x7f800000]}
  - name: sign_bit
    attrs: {to: int8}
    inputs:
      - {dtype: uint8, data: [255, 128, 1]}
    outputs:
      - {dtype: int8, data: [-1, -128, 1]}
