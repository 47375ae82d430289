format: 1
op: ConvInteger
opset: 10
cases:
  - name: padding_is_the_zero_point
    attrs: {pads: [0, 1, 0, 0]}
    inputs:
      - {dtype: uint8, shape: [1, 1, 1, 2], data: [11, 12]}
      - {dtype: uint8, shape: [1, 1, 1, 2], data: [1, 10]}
      - {dtype: uint8, data: 10}
    outputs:
      - {dtype: int32, shape: [1, 1, 1, 2], data: [10, 21]}
  - name: both_zero_points
    inputs:
      - {dtype: uint8, shape: [1, 1, 1, 2], data: [0, 5]}
      - {dtype: uint8, shape: [1, 1, 1, 2], data: [1, 7]}
      - {dtype: uint8, data: 2}
      - {dtype: uint8, data: 3}
    outputs:
      - {dtype: int32, shape: [1, 1, 1, 1], data: [16]}
