format: 1
op: ReverseSequence
cases:
  - name: time_major_by_default
    inputs:
      - {dtype: float32, data: [[1, 4], [2, 5], [3, 6]]}
      - {dtype: int64, data: [3, 2]}
    outputs:
      - {dtype: float32, data: [[3, 5], [2, 4], [1, 6]]}
  - name: batch_major
    attrs: {batch_axis: 0, time_axis: 1}
    inputs:
      - {dtype: float32, data: [[1, 2, 3], [4, 5, 6]]}
      - {dtype: int64, data: [2, 1]}
    outputs:
      - {dtype: float32, data: [[2, 1, 3], [4, 5, 6]]}
