format: 1
op: GlobalLpPool
opset: 2
cases:
  - name: euclidean_by_default
    inputs:
      - {dtype: float32, shape: [1, 2, 1, 2], data: [3, -4, -12, -5]}
    outputs:
      - {dtype: float32, shape: [1, 2, 1, 1], data: [5, 13]}
  # 27 + 64 + 125 is 6 cubed.
  - name: p_3
    attrs: {p: 3}
    inputs:
      - {dtype: float32, shape: [1, 1, 3], data: [3, -4, 5]}
    outputs:
      - {dtype: float32, shape: [1, 1, 1], data: [6]}
