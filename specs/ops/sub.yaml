format: 1
op: Sub
cases:
  # Broadcasting must not swap the operands.
  - name: scalar_first
    inputs:
      - {dtype: float32, data: 10}
      - {dtype: float32, data: [1, 2.5, -3]}
    outputs:
      - {dtype: float32, data: [9, 7.5, 13]}
  - name: above_int32
    inputs:
      - {dtype: uint32, data: [4294967295, 2147483649]}
      - {dtype: uint32, data: [1, 2147483648]}
    outputs:
      - {dtype: uint32, data: [4294967294, 1]}
