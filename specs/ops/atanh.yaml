format: 1
op: Atanh
cases:
  - name: values
    inputs:
      - {dtype: float32, data: [-0.75, 0.25, 0.5]}
    outputs:
      - {dtype: float32, data: [-0.972955075, 0.255412812, 0.549306144]}
  - name: limits
    inputs:
      - {dtype: float32, data: [1, -1, 2]}
    outputs:
      - {dtype: float32, data: [inf, -inf, nan]}
