format: 1
op: Softmax
cases:
  # The probabilities are 1 / (1 + e) and e / (1 + e).
  - name: shift_changes_nothing
    inputs:
      - {dtype: float32, data: [[0, 1], [1000, 1001]]}
    outputs:
      - {dtype: float32, data: [[0.268941421, 0.731058579], [0.268941421, 0.731058579]]}
  - name: masked_along_first_axis
    attrs: {axis: 0}
    inputs:
      - {dtype: float32, data: [[3, -inf], [3, 7]]}
    outputs:
      - {dtype: float32, data: [[0.5, 0], [0.5, 1]]}
  - name: rows_start_at_axis_before_13
    opset: 11
    inputs:
      - {dtype: float32, shape: [1, 2, 2], data: [5, 5, 5, 5]}
    outputs:
      - {dtype: float32, shape: [1, 2, 2], data: [0.25, 0.25, 0.25, 0.25]}
