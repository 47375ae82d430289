format: 1
op: Elu
cases:
  - name: values
    inputs:
      - {dtype: float32, data: [-2, -0.5, 0.5, 1, 3]}
    outputs:
      - {dtype: float32, data: [-0.864664717, -0.39346934, 0.5, 1.0, 3.0]}
  - name: limits
    inputs:
      - {dtype: float32, data: [0, 1000, -inf]}
    outputs:
      - {dtype: float32, data: [0, 1000, -1]}
  - name: alpha
    attrs: {alpha: 2}
    inputs:
      - {dtype: float32, data: [-2, -0.5, 0.5, 1, 3]}
    outputs:
      - {dtype: float32, data: [-1.72932943, -0.786938681, 0.5, 1.0, 3.0]}
