format: 1
op: BitShift
cases:
  - name: past_32_bits
    attrs: {direction: LEFT}
    inputs:
      - {dtype: uint64, data: [1, 3]}
      - {dtype: uint64, data: [40, 63]}
    outputs:
      - {dtype: uint64, data: [1099511627776, 9223372036854775808]}
  - name: unsigned_right
    attrs: {direction: RIGHT}
    inputs:
      - {dtype: uint8, data: [128, 255]}
      - {dtype: uint8, data: [7, 4]}
    outputs:
      - {dtype: uint8, data: [1, 15]}
  # An amount outside the width leaves only the sign's fill.
  - name: signed_and_oversized
    opset: 28
    attrs: {direction: RIGHT}
    inputs:
      - {dtype: int8, data: [-8, -8, 8, 8]}
      - {dtype: int8, data: [1, 8, 8, -1]}
    outputs:
      - {dtype: int8, data: [-4, -1, 0, 0]}
