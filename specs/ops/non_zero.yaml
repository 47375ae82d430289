format: 1
op: NonZero
cases:
  - name: one_row_for_each_axis
    inputs:
      - {dtype: float32, data: [[0, 5, 0], [7, 0, 8]]}
    outputs:
      - {dtype: int64, data: [[0, 1, 1], [1, 0, 2]]}
  - name: nan_counts_and_negative_zero_does_not
    inputs:
      - {dtype: float32, data: [-0.0, nan, 0, -1]}
    outputs:
      - {dtype: int64, data: [[1, 3]]}
