format: 1
op: LpPool
opset: 18
cases:
  - name: euclidean_by_default
    attrs: {kernel_shape: [2]}
    inputs:
      - {dtype: float32, shape: [1, 1, 3], data: [3, -4, 0]}
    outputs:
      - {dtype: float32, shape: [1, 1, 2], data: [5, 4]}
  - name: p_1_adds_magnitudes
    attrs: {kernel_shape: [2], p: 1}
    inputs:
      - {dtype: float32, shape: [1, 1, 3], data: [3, -4, 1]}
    outputs:
      - {dtype: float32, shape: [1, 1, 2], data: [7, 5]}
