format: 1
op: SwiGLU
cases:
  - name: default
    inputs:
      - {dtype: float32, data: [-1, 2]}
      - {dtype: float32, data: [3, -0.5]}
    outputs:
      - {dtype: float32, data: [-0.806824264, -0.880797078]}
  - name: alpha
    attrs: {alpha: 2}
    inputs:
      - {dtype: float32, data: [-1, 2]}
      - {dtype: float32, data: [3, -0.5]}
    outputs:
      - {dtype: float32, data: [-0.357608766, -0.98201379]}
