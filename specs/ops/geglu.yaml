format: 1
op: GeGLU
cases:
  - name: default
    inputs:
      - {dtype: float32, data: [-1, 2]}
      - {dtype: float32, data: [3, -0.5]}
    outputs:
      - {dtype: float32, data: [-0.475965762, -0.977249868]}
  - name: tanh
    attrs: {approximate: tanh}
    inputs:
      - {dtype: float32, data: [-1, 2]}
      - {dtype: float32, data: [3, -0.5]}
    outputs:
      - {dtype: float32, data: [-0.476424028, -0.977298847]}
