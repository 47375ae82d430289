format: 1
op: HannWindow
cases:
  - name: periodic
    inputs:
      - {dtype: int64, data: 4}
    outputs:
      - {dtype: float32, data: [0, 0.5, 1, 0.5]}
  - name: symmetric
    attrs: {periodic: 0}
    inputs:
      - {dtype: int64, data: 5}
    outputs:
      - {dtype: float32, data: [0, 0.5, 1, 0.5, 0]}
