format: 1
op: Asin
cases:
  - name: values
    inputs:
      - {dtype: float32, data: [-0.75, 0.25, 0.5]}
    outputs:
      - {dtype: float32, data: [-0.848062079, 0.252680255, 0.523598776]}
  - name: limits
    inputs:
      - {dtype: float32, data: [1, -1, 2]}
    outputs:
      - {dtype: float32, data: [1.57079633, -1.57079633, nan]}
