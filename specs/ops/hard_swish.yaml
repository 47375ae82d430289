format: 1
op: HardSwish
cases:
  - name: ramp
    inputs:
      - {dtype: float32, data: [-1.5, 0, 1.5]}
    outputs:
      - {dtype: float32, data: [-0.375, 0, 1.125]}
  - name: ends
    inputs:
      - {dtype: float32, data: [-9, -3, 3, 9]}
    outputs:
      - {dtype: float32, data: [0, 0, 3, 9]}
