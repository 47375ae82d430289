format: 1
op: MatMulInteger
opset: 10
cases:
  - name: zero_points
    inputs:
      - {dtype: uint8, data: [[0, 12]]}
      - {dtype: uint8, data: [[1, 2], [3, 4]]}
      - {dtype: uint8, data: 10}
      - {dtype: uint8, data: 1}
    outputs:
      - {dtype: int32, data: [[4, -4]]}
  # A kernel that adds pairs of products in 16 bits saturates at 32767.
  - name: pair_of_products_beyond_int16
    inputs:
      - {dtype: uint8, data: [[255, 255]]}
      - {dtype: int8, data: [[127], [127]]}
    outputs:
      - {dtype: int32, data: [[64770]]}
