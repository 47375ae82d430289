format: 1
op: Hardmax
cases:
  - name: only_the_first_maximum
    inputs:
      - {dtype: float32, data: [[1, 3, 3], [-2, -5, -2]]}
    outputs:
      - {dtype: float32, data: [[0, 1, 0], [1, 0, 0]]}
  # Before opset 13 the axes from this one on were flattened together.
  - name: one_axis_only
    attrs: {axis: 0}
    inputs:
      - {dtype: float32, data: [[1, 4], [3, 2]]}
    outputs:
      - {dtype: float32, data: [[0, 1], [1, 0]]}
