format: 1
op: Compress
cases:
  - name: short_condition_on_flattened_input
    inputs:
      - {dtype: float32, data: [[1, 2], [3, 4]]}
      - {dtype: bool, data: [true, false, true]}
    outputs:
      - {dtype: float32, data: [1, 3]}
  - name: columns
    attrs: {axis: -1}
    inputs:
      - {dtype: float32, data: [[1, 2], [3, 4]]}
      - {dtype: bool, data: [false, true]}
    outputs:
      - {dtype: float32, data: [[2], [4]]}
