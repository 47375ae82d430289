format: 1
op: Concat
cases:
  - name: last_axis
    attrs: {axis: -1}
    inputs:
      - {dtype: float32, data: [[1], [2]]}
      - {dtype: float32, data: [[3, 4], [5, 6]]}
    outputs:
      - {dtype: float32, data: [[1, 3, 4], [2, 5, 6]]}
  - name: empty_part
    attrs: {axis: 0}
    inputs:
      - {dtype: float32, data: [1]}
      - {dtype: float32, shape: [0], data: []}
      - {dtype: float32, data: [2, 3]}
    outputs:
      - {dtype: float32, data: [1, 2, 3]}
