format: 1
op: AffineGrid
opset: 20
cases:
  - name: pixel_centres
    inputs:
      - {dtype: float32, data: [[[2, 0, 10], [0, 1, 0]]]}
      - {dtype: int64, data: [1, 1, 2, 2]}
    outputs:
      - {dtype: float32, data: [[[[9, -0.5], [11, -0.5]], [[9, 0.5], [11, 0.5]]]]}
  - name: align_corners
    attrs: {align_corners: 1}
    inputs:
      - {dtype: float32, data: [[[2, 0, 10], [0, 1, 0]]]}
      - {dtype: int64, data: [1, 1, 2, 2]}
    outputs:
      - {dtype: float32, data: [[[[8, -1], [12, -1]], [[8, 1], [12, 1]]]]}
