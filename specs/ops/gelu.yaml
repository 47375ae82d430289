format: 1
op: Gelu
cases:
  - name: values
    inputs:
      - {dtype: float32, data: [-2, -0.5, 0.5, 1, 3]}
    outputs:
      - {dtype: float32, data: [-0.0455002639, -0.154268769, 0.345731231, 0.841344746, 2.99595031]}
  - name: limits
    inputs:
      - {dtype: float32, data: [0, 1000, -1000]}
    outputs:
      - {dtype: float32, data: [0, 1000, 0]}
  - name: tanh
    attrs: {approximate: tanh}
    inputs:
      - {dtype: float32, data: [-2, -0.5, 0.5, 1, 3]}
    outputs:
      - {dtype: float32, data: [-0.0454023059, -0.15428599, 0.34571401, 0.841191991, 2.99636261]}
