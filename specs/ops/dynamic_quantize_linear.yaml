format: 1
op: DynamicQuantizeLinear
cases:
  - name: ties
    inputs:
      - {dtype: float32, data: [-31, 0.25, 0.75, 96.5]}
    outputs:
      - {dtype: uint8, data: [0, 62, 64, 255]}
      - {dtype: float32, data: 0.5}
      - {dtype: uint8, data: 62}
  - name: range_includes_zero
    inputs:
      - {dtype: float32, data: [-510, -100]}
    outputs:
      - {dtype: uint8, data: [0, 205]}
      - {dtype: float32, data: 2}
      - {dtype: uint8, data: 255}
