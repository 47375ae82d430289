format: 1
op: Sin
cases:
  - name: values
    inputs:
      - {dtype: float32, data: [-2, -0.5, 0.5, 1, 3]}
    outputs:
      - {dtype: float32, data: [-0.909297427, -0.479425539, 0.479425539, 0.841470985, 0.141120008]}
  - name: limits
    inputs:
      - {dtype: float32, data: [0, inf]}
    outputs:
      - {dtype: float32, data: [0, nan]}
