format: 1
op: MaxRoiPool
opset: 13
cases:
  # Each greatest value lies well inside its bin, so no way of rounding changes it.
  - name: corners_are_x_then_y
    attrs: {pooled_shape: [1, 1]}
    inputs:
      - &images
        dtype: float32
        data:
          - [[[1, 2, 0, 0, 3, 1, 0, 0], [0, 7, 1, 0, 2, 9, 1, 0], [0, 1, 0, 0, 0, 1, 0, 0]]]
          - [[[-5, -4, -6, -7, -8, -3, -9, -9], [-6, -2, -5, -8, -7, -4, -9, -9], [-9, -9, -9, -9, -9, -9, -9, -9]]]
      - {dtype: float32, data: [[0, 0, 0, 2, 2], [0, 4, 0, 7, 2], [1, 4, 0, 7, 2]]}
    outputs:
      - {dtype: float32, shape: [3, 1, 1, 1], data: [7, 9, -3]}
  - name: scales_the_region_and_splits_it
    attrs: {pooled_shape: [1, 2], spatial_scale: 0.25}
    inputs:
      - *images
      - {dtype: float32, data: [[0, 0, 0, 28, 8], [1, 0, 0, 28, 8]]}
    outputs:
      - {dtype: float32, shape: [2, 1, 1, 2], data: [7, 9, -2, -3]}
