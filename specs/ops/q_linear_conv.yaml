format: 1
op: QLinearConv
opset: 10
cases:
  # The sums are 20 + 20 and 20 - 5, at scales of 0.5 and 2.
  - name: per_channel_scale_and_bias
    inputs:
      - {dtype: uint8, shape: [1, 1, 1, 1], data: [14]}
      - {dtype: float32, data: 0.5}
      - {dtype: uint8, data: 10}
      - {dtype: uint8, shape: [2, 1, 1, 1], data: [5, 5]}
      - {dtype: float32, data: [1, 4]}
      - {dtype: uint8, data: [0, 0]}
      - {dtype: float32, data: 1}
      - {dtype: uint8, data: 100}
      - {dtype: int32, data: [20, -5]}
    outputs:
      - {dtype: uint8, shape: [1, 2, 1, 1], data: [120, 130]}
  - name: padding_is_the_zero_point
    attrs: {pads: [0, 1, 0, 0]}
    inputs:
      - {dtype: uint8, shape: [1, 1, 1, 1], data: [14]}
      - {dtype: float32, data: 1}
      - {dtype: uint8, data: 10}
      - {dtype: uint8, shape: [1, 1, 1, 2], data: [9, 5]}
      - {dtype: float32, data: 1}
      - {dtype: uint8, data: 0}
      - {dtype: float32, data: 1}
      - {dtype: uint8, data: 0}
    outputs:
      - {dtype: uint8, shape: [1, 1, 1, 1], data: [20]}
