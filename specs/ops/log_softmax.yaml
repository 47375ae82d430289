format: 1
op: LogSoftmax
cases:
  # The probabilities are 1 / (1 + e) and e / (1 + e).
  - name: shift_changes_nothing
    inputs:
      - {dtype: float32, data: [[0, 1], [1000, 1001]]}
    outputs:
      - {dtype: float32, data: [[-1.31326169, -0.313261688], [-1.31326169, -0.313261688]]}
  - name: masked_along_first_axis
    attrs: {axis: 0}
    inputs:
      - {dtype: float32, data: [[3, -inf], [3, 7]]}
    outputs:
      - {dtype: float32, data: [[-0.693147181, -inf], [-0.693147181, 0]]}
  - name: rows_start_at_axis_before_13
    opset: 11
    inputs:
      - {dtype: float32, shape: [1, 2, 2], data: [5, 5, 5, 5]}
    outputs:
      - {dtype: float32, shape: [1, 2, 2], data: [-1.38629436, -1.38629436, -1.38629436, -1.38629436]}
