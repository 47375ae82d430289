format: 1
op: GatherND
cases:
  - name: elements
    inputs:
      - {dtype: float32, data: [[1, 2, 3], [4, 5, 6]]}
      - {dtype: int64, data: [[1, -1], [0, 1]]}
    outputs:
      - {dtype: float32, data: [6, 2]}
  - name: batched
    attrs: {batch_dims: 1}
    inputs:
      - {dtype: float32, data: [[1, 2, 3], [4, 5, 6]]}
      - {dtype: int64, data: [[2], [0]]}
    outputs:
      - {dtype: float32, data: [3, 4]}
