format: 1
op: NonMaxSuppression
opset: 11
cases:
  # The first two boxes share 8 of the 24 that they cover.
  - name: overlap_above_the_threshold
    inputs:
      - {dtype: float32, data: [[[0, 0, 4, 4], [0, 2, 4, 6], [10, 10, 12, 12]]]}
      - {dtype: float32, data: [[[0.5, 0.75, 0.25]]]}
      - {dtype: int64, data: [3]}
      - {dtype: float32, data: [0.3]}
    outputs:
      - {dtype: int64, data: [[0, 0, 1], [0, 0, 2]]}
  - name: overlap_below_the_threshold
    inputs:
      - {dtype: float32, data: [[[0, 0, 4, 4], [0, 2, 4, 6], [10, 10, 12, 12]]]}
      - {dtype: float32, data: [[[0.5, 0.75, 0.25]]]}
      - {dtype: int64, data: [3]}
      - {dtype: float32, data: [0.35]}
    outputs:
      - {dtype: int64, data: [[0, 0, 1], [0, 0, 0], [0, 0, 2]]}
  # Read as corners, these two would not touch.
  - name: centres_and_sides
    attrs: {center_point_box: 1}
    inputs:
      - {dtype: float32, data: [[[3, 3, 4, 4], [5, 3, 4, 4]]]}
      - {dtype: float32, data: [[[0.5, 0.75]]]}
      - {dtype: int64, data: [2]}
      - {dtype: float32, data: [0.3]}
    outputs:
      - {dtype: int64, data: [[0, 0, 1]]}
  - name: each_class_has_its_own_limit
    inputs:
      - {dtype: float32, data: [[[0, 0, 1, 1], [2, 2, 3, 3], [4, 4, 5, 5]]]}
      - {dtype: float32, data: [[[0.6, 0.7, 0.8], [0.1, 0.9, 0.2]]]}
      - {dtype: int64, data: [2]}
      - {dtype: float32, data: [0.5]}
      - {dtype: float32, data: [0.5]}
    outputs:
      - {dtype: int64, data: [[0, 0, 2], [0, 0, 1], [0, 1, 1]]}
