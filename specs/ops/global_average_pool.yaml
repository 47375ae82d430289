format: 1
op: GlobalAveragePool
opset: 1
cases:
  - name: each_channel
    inputs:
      - {dtype: float32, shape: [1, 2, 1, 2], data: [3, -4, -12, -5]}
    outputs:
      - {dtype: float32, shape: [1, 2, 1, 1], data: [-0.5, -8.5]}
  - name: one_spatial_axis
    inputs:
      - {dtype: float32, shape: [1, 1, 3], data: [1, 2, 6]}
    outputs:
      - {dtype: float32, shape: [1, 1, 1], data: [3]}
