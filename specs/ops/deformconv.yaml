format: 1
op: DeformConv
opset: 19
cases:
  # Each pixel holds 10 y + x, and so does a sample between pixels.
  - name: offsets_are_rows_then_columns
    inputs:
      - &ramp {dtype: float32, data: [[[[0, 1, 2], [10, 11, 12], [20, 21, 22]]]]}
      - &one {dtype: float32, data: [[[[1]]]]}
      - {dtype: float32, shape: [1, 2, 1, 1], data: [1.5, 0.25]}
    attrs: {strides: [3, 3]}
    outputs:
      - {dtype: float32, data: [[[[15.25]]]]}
  # The taps sample (0.5, 0) and (2, 1.5): 2 * 5 * 0.5 + 4 * 21.5 * 0.25 + 100.
  - name: each_tap_has_its_offsets_and_its_mask
    attrs: {strides: [3, 3]}
    inputs:
      - *ramp
      - {dtype: float32, data: [[[[2, 4]]]]}
      - {dtype: float32, shape: [1, 4, 1, 1], data: [0.5, 0, 2, 0.5]}
      - {dtype: float32, data: [100]}
      - {dtype: float32, shape: [1, 2, 1, 1], data: [0.5, 0.25]}
    outputs:
      - {dtype: float32, data: [[[[126.5]]]]}
  # The samples lie at columns -0.75, 7, 1.5 and 0.5.
  - name: fades_into_the_padding_and_is_zero_beyond
    attrs: {pads: [0, 1, 0, 1]}
    inputs:
      - {dtype: float32, data: [[[[8, 4]]]]}
      - *one
      - {dtype: float32, data: [[[[0, 0, 0, 0]], [[0.25, 7, 0.5, -1.5]]]]}
    outputs:
      - {dtype: float32, data: [[[[2, 0, 2, 6]]]]}
  - name: one_axis_with_two_offset_groups
    attrs: {offset_group: 2, strides: [2]}
    inputs:
      - {dtype: float32, data: [[[0, 4], [100, 200]]]}
      - {dtype: float32, data: [[[1], [1]]]}
      - {dtype: float32, data: [[[0.25], [0.5]]]}
    outputs:
      - {dtype: float32, data: [[[151]]]}
