format: 1
op: Pack
cases:
  # 5 + 3 * 8 + 6 * 64 is 413, which is 157 + 1 * 256.
  - name: a_code_spans_two_bytes
    attrs: {bits: 3}
    inputs:
      - {dtype: uint8, data: [5, 3, 6]}
    outputs:
      - {dtype: uint8, data: [157, 1]}
  - name: each_column_starts_a_word
    attrs: {bits: 4, axis: 0, output_type: uint32}
    inputs:
      - {dtype: uint8, data: [[1, 15], [2, 0], [3, 10]]}
    outputs:
      - {dtype: uint32, data: [[0x321, 0xa0f]]}
  # The groups are 4 + 2 * 5 and 3, in five bits each: 14 + 3 * 32.
  - name: groups_are_not_aligned
    attrs: {radix: 5, group_size: 2}
    inputs:
      - {dtype: uint8, data: [4, 2, 3]}
    outputs:
      - {dtype: uint8, data: [110, 0]}
