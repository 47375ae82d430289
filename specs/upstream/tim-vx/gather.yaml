# TIM-VX lists dimensions innermost first, so its shapes are reversed here and its axis 1 is axis 2.
# The data is int8, whatever the test's name says.
format: 1
suite: upstream/tim-vx
op: BatchGather
opset: 18
source:
  project: TIM-VX
  test: Gather.shape_5_3_2_2_int32_axis_1_batchdims_1
  license: MIT
  url: "https://github.com/VeriSilicon/TIM-VX"
  file: src/tim/vx/ops/gather_test.cc
  note: "Copyright (c) 2022 Vivante Corporation"
  tolerance: exact
cases:
  - name: shape_5_3_2_2_int32_axis_1_batchdims_1
    attrs: {axis: 2, batch_dims: 1}
    inputs:
      - dtype: int8
        shape: [2, 2, 3, 5]
        data: [
          0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15, 16, 17, 18, 19,
          20, 21, 22, 23, 24, 25, 26, 27, 28, 29, 30, 31, 32, 33, 34, 35, 36, 37, 38, 39,
          40, 41, 42, 43, 44, 45, 46, 47, 48, 49, 50, 51, 52, 53, 54, 55, 56, 57, 58, 59,
        ]
      - {dtype: int32, shape: [2, 2, 2], data: [1, 0, 0, 1, 1, 0, 0, 1]}
    outputs:
      - dtype: int8
        shape: [2, 2, 2, 2, 5]
        data: [
          5, 6, 7, 8, 9, 0, 1, 2, 3, 4, 0, 1, 2, 3, 4, 5, 6, 7, 8, 9,
          20, 21, 22, 23, 24, 15, 16, 17, 18, 19, 15, 16, 17, 18, 19, 20, 21, 22, 23, 24,
          35, 36, 37, 38, 39, 30, 31, 32, 33, 34, 30, 31, 32, 33, 34, 35, 36, 37, 38, 39,
          50, 51, 52, 53, 54, 45, 46, 47, 48, 49, 45, 46, 47, 48, 49, 50, 51, 52, 53, 54,
        ]
