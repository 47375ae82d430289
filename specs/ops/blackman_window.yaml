format: 1
op: BlackmanWindow
cases:
  - name: periodic
    inputs:
      - {dtype: int64, data: 4}
    outputs:
      - {dtype: float32, data: [0, 0.34, 1, 0.34]}
  - name: symmetric
    attrs: {periodic: 0}
    inputs:
      - {dtype: int64, data: 5}
    outputs:
      - {dtype: float32, data: [0, 0.34, 1, 0.34, 0]}
