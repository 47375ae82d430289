format: 1
op: ScatterElements
cases:
  - name: negative_index
    attrs: {axis: 1}
    inputs:
      - {dtype: float32, data: [[1, 2, 3], [4, 5, 6]]}
      - {dtype: int64, data: [[-1], [0]]}
      - {dtype: float32, data: [[9], [8]]}
    outputs:
      - {dtype: float32, data: [[1, 2, 9], [8, 5, 6]]}
  - name: repeated_indices_add_up
    attrs: {reduction: add}
    inputs:
      - {dtype: float32, data: [1, 2, 3]}
      - {dtype: int64, data: [1, 1, -2]}
      - {dtype: float32, data: [10, 20, 30]}
    outputs:
      - {dtype: float32, data: [1, 62, 3]}
  # The mean of -1 and -2 is -1.5.
  - name: integer_mean_rounds_down
    opset: 29
    attrs: {reduction: mean}
    inputs:
      - {dtype: int32, data: [-1, 5]}
      - {dtype: int64, data: [0]}
      - {dtype: int32, data: [-2]}
    outputs:
      - {dtype: int32, data: [-2, 5]}
