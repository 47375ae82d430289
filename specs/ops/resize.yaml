format: 1
op: Resize
opset: 19
cases:
  # The coordinates are -0.25, 0.25, 0.75 and 1.25.
  - name: linear_half_pixel
    attrs: {mode: linear}
    inputs:
      - {dtype: float32, shape: [1, 1, 1, 2], data: [0, 4]}
      - null
      - {dtype: float32, data: [1, 1, 1, 2]}
    outputs:
      - {dtype: float32, shape: [1, 1, 1, 4], data: [0, 1, 3, 4]}
  - name: nearest_ties_go_down
    inputs:
      - {dtype: float32, shape: [1, 1, 1, 4], data: [1, 2, 3, 4]}
      - null
      - {dtype: float32, data: [1, 1, 1, 0.5]}
    outputs:
      - {dtype: float32, shape: [1, 1, 1, 2], data: [1, 3]}
  - name: align_corners
    attrs: {mode: linear, coordinate_transformation_mode: align_corners}
    inputs:
      - {dtype: float32, shape: [1, 1, 1, 2], data: [0, 8]}
      - null
      - null
      - {dtype: int64, data: [1, 1, 1, 5]}
    outputs:
      - {dtype: float32, shape: [1, 1, 1, 5], data: [0, 2, 4, 6, 8]}
  # Halfway between pixels the weights are -3/32, 19/32, 19/32 and -3/32.
  - name: cubic_overshoots
    attrs: {mode: cubic}
    inputs:
      - {dtype: float32, shape: [1, 1, 1, 4], data: [0, 32, 0, 0]}
      - null
      - {dtype: float32, data: [1, 1, 1, 0.5]}
    outputs:
      - {dtype: float32, shape: [1, 1, 1, 2], data: [19, -3]}
