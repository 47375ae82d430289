format: 1
op: ReduceMean
cases:
  - name: columns
    inputs:
      - {dtype: float32, data: [[1, -2, 3], [-4, 5, 6]]}
      - {dtype: int64, data: [0]}
    outputs:
      - {dtype: float32, data: [[-1.5, 1.5, 4.5]]}
  - name: axes_as_attribute
    opset: 13
    attrs: {axes: [1], keepdims: 0}
    inputs:
      - {dtype: float32, data: [[1, 2, 6], [0, -3, -9]]}
    outputs:
      - {dtype: float32, data: [3, -4]}
