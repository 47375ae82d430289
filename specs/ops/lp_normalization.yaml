format: 1
op: LpNormalization
cases:
  - name: l2_by_default
    inputs:
      - {dtype: float32, data: [[3, -4], [12, 5]]}
    outputs:
      - {dtype: float32, data: [[0.6, -0.8], [0.923076923, 0.384615385]]}
  - name: l1_with_zero_column
    attrs: {p: 1, axis: 0}
    inputs:
      - {dtype: float32, data: [[1, 0], [-3, 0]]}
    outputs:
      - {dtype: float32, data: [[0.25, 0], [-0.75, 0]]}
