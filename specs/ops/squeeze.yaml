format: 1
op: Squeeze
cases:
  - name: every_unit_axis_by_default
    inputs:
      - {dtype: float32, data: [[[1], [2]]]}
    outputs:
      - {dtype: float32, data: [1, 2]}
  - name: only_the_named_axis
    inputs:
      - {dtype: float32, data: [[[1], [2]]]}
      - {dtype: int64, data: [-1]}
    outputs:
      - {dtype: float32, data: [[1, 2]]}
