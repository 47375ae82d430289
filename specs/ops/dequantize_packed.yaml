format: 1
op: DequantizePacked
cases:
  # The scale 0x3800 is 0.5.
  - name: low_nibbles_come_first
    attrs: {format: "gguf:q4_0", shape: [32]}
    inputs:
      - dtype: uint8
        data: [0x00, 0x38, 0xf0, 0xe1, 0xd2, 0xc3, 0xb4, 0xa5, 0x96, 0x87,
               0x88, 0x88, 0x88, 0x88, 0x88, 0x88, 0x88, 0x09]
    outputs:
      - dtype: float32
        data: [-4, -3.5, -3, -2.5, -2, -1.5, -1, -0.5, 0, 0, 0, 0, 0, 0, 0, 0.5,
               3.5, 3, 2.5, 2, 1.5, 1, 0.5, 0, 0, 0, 0, 0, 0, 0, 0, -4]
  # The exponent 128 doubles each of E2M1's values.
  - name: every_four_bit_float
    attrs: {format: "gguf:mxfp4", shape: [1, 32], output_dtype: float16}
    inputs:
      - dtype: uint8
        data: [128, 0x10, 0x11, 0x12, 0x13, 0x14, 0x15, 0x16, 0x17,
               0xf8, 0xf9, 0xfa, 0xfb, 0xfc, 0xfd, 0xfe, 0xff]
    outputs:
      - dtype: float16
        shape: [1, 32]
        data: [0, 1, 2, 3, 4, 6, 8, 12, 0, -1, -2, -3, -4, -6, -8, -12,
               1, 1, 1, 1, 1, 1, 1, 1, -12, -12, -12, -12, -12, -12, -12, -12]
  # 0x3c3c is 1 + 60 / 1024, and each code is 60.
  - name: the_cached_sum_is_ignored
    attrs: {format: "gguf:q8_1", shape: [32]}
    inputs:
      - {dtype: uint8, shape: [36], fill: 0x3c}
    outputs:
      - {dtype: float32, shape: [32], fill: 63.515625}
