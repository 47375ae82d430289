format: 1
op: Unpack
cases:
  # The ninth bit is 1, and 5 + 3 * 8 + 6 * 64 is 157 + 256.
  - name: spare_bits_are_ignored
    attrs: {bits: 3}
    inputs:
      - {dtype: uint8, data: [157, 255]}
      - {dtype: int64, data: 3}
    outputs:
      - {dtype: uint8, data: [5, 3, 6]}
  - name: columns_of_words
    attrs: {bits: 4, axis: 0}
    inputs:
      - {dtype: uint32, data: [[0x321, 0xa0f]]}
      - {dtype: int64, data: 3}
    outputs:
      - {dtype: uint8, data: [[1, 15], [2, 0], [3, 10]]}
  # 238 is 1 + 1 * 3 + 2 * 9 + 2 * 27 + 2 * 81.
  - name: spare_digits_are_ignored
    attrs: {radix: 3, group_size: 5}
    inputs:
      - {dtype: uint8, data: [238]}
      - {dtype: int64, data: 3}
    outputs:
      - {dtype: uint8, data: [1, 1, 2]}
