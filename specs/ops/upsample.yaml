format: 1
op: Upsample
cases:
  - name: whole_scales_repeat
    opset: 9
    inputs:
      - {dtype: float32, data: [[[[5, 7]]]]}
      - {dtype: float32, data: [1, 1, 2, 3]}
    outputs:
      - {dtype: float32, data: [[[[5, 5, 5, 7, 7, 7], [5, 5, 5, 7, 7, 7]]]]}
  # 3 * 1.5 is 4.5.
  - name: the_length_rounds_down
    opset: 7
    attrs: {mode: linear, scales: [1, 1, 1, 1.5]}
    inputs:
      - {dtype: float32, data: [[[[2, 2, 2], [6, 6, 6]]]]}
    outputs:
      - {dtype: float32, data: [[[[2, 2, 2, 2], [6, 6, 6, 6]]]]}
