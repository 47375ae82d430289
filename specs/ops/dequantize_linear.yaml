format: 1
op: DequantizeLinear
cases:
  # x - zero_point doesn't fit in int8.
  - name: wide_difference
    inputs:
      - {dtype: int8, data: [-128, 127]}
      - {dtype: float32, data: 0.5}
      - {dtype: int8, data: 127}
    outputs:
      - {dtype: float32, data: [-127.5, 0]}
  - name: per_axis
    attrs: {axis: 0}
    inputs:
      - {dtype: uint8, data: [[2, 4], [6, 8]]}
      - {dtype: float32, data: [1, 0.5]}
      - {dtype: uint8, data: [0, 10]}
    outputs:
      - {dtype: float32, data: [[2, 4], [-2, -1]]}
