format: 1
op: Mean
cases:
  - name: three_shapes
    inputs:
      - {dtype: float32, data: [[1], [2]]}
      - {dtype: float32, data: [10, 20]}
      - {dtype: float32, data: 100}
    outputs:
      - {dtype: float32, data: [[37, 40.3333333], [37.3333333, 40.6666667]]}
  - name: one_input
    inputs:
      - {dtype: float32, data: [1.5, -2]}
    outputs:
      - {dtype: float32, data: [1.5, -2]}
