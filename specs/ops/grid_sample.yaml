format: 1
op: GridSample
opset: 20
cases:
  - name: edge_blends_with_zeros
    inputs:
      - {dtype: float32, shape: [1, 1, 1, 2], data: [2, 6]}
      - {dtype: float32, data: [[[[-1, 0], [0, 0], [1, 0]]]]}
    outputs:
      - {dtype: float32, shape: [1, 1, 1, 3], data: [1, 4, 3]}
  - name: border
    attrs: {padding_mode: border}
    inputs:
      - {dtype: float32, shape: [1, 1, 1, 2], data: [2, 6]}
      - {dtype: float32, data: [[[[-3, 0], [3, 0]]]]}
    outputs:
      - {dtype: float32, shape: [1, 1, 1, 2], data: [2, 6]}
  - name: nearest_ties_go_to_even
    attrs: {mode: nearest, align_corners: 1}
    inputs:
      - {dtype: float32, shape: [1, 1, 1, 3], data: [1, 2, 3]}
      - {dtype: float32, data: [[[[-0.5, 0], [0.5, 0]]]]}
    outputs:
      - {dtype: float32, shape: [1, 1, 1, 2], data: [1, 3]}
