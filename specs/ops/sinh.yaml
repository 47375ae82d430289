format: 1
op: Sinh
cases:
  - name: values
    inputs:
      - {dtype: float32, data: [-2, -0.5, 0.5, 1, 3]}
    outputs:
      - {dtype: float32, data: [-3.62686041, -0.521095305, 0.521095305, 1.17520119, 10.0178749]}
  - name: limits
    inputs:
      - {dtype: float32, data: [0, 100, -inf]}
    outputs:
      - {dtype: float32, data: [0, inf, -inf]}
