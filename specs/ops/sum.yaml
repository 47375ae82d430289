format: 1
op: Sum
cases:
  - name: three_shapes
    inputs:
      - {dtype: float32, data: [[1], [2]]}
      - {dtype: float32, data: [10, 20]}
      - {dtype: float32, data: 100}
    outputs:
      - {dtype: float32, data: [[111, 121], [112, 122]]}
  - name: one_input
    inputs:
      - {dtype: float32, data: [1.5, -2]}
    outputs:
      - {dtype: float32, data: [1.5, -2]}
