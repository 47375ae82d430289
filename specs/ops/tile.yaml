format: 1
op: Tile
cases:
  - name: repeats_the_whole_row
    inputs:
      - {dtype: float32, data: [[1, 2]]}
      - {dtype: int64, data: [2, 2]}
    outputs:
      - {dtype: float32, data: [[1, 2, 1, 2], [1, 2, 1, 2]]}
  - name: zero_repeats
    inputs:
      - {dtype: float32, data: [[1, 2]]}
      - {dtype: int64, data: [0, 2]}
    outputs:
      - {dtype: float32, shape: [0, 4], data: []}
