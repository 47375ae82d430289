format: 1
op: Relu
cases:
  - name: floats
    inputs:
      - {dtype: float32, data: [-inf, -1, 0, 7, inf]}
    outputs:
      - {dtype: float32, data: [0, 0, 0, 7, inf]}
  - name: beyond_float32
    inputs:
      - {dtype: int32, data: [-5, 16777217]}
    outputs:
      - {dtype: int32, data: [0, 16777217]}
