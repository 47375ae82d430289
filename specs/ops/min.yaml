format: 1
op: Min
cases:
  - name: three_inputs
    inputs:
      - {dtype: float32, data: [3, 1, inf]}
      - {dtype: float32, data: [2, 5, 7]}
      - {dtype: float32, data: 4}
    outputs:
      - {dtype: float32, data: [2, 1, 4]}
  - name: unsigned
    inputs:
      - {dtype: uint32, data: [4294967295, 1]}
      - {dtype: uint32, data: [7, 2147483648]}
    outputs:
      - {dtype: uint32, data: [7, 1]}
