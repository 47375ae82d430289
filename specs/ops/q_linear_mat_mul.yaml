format: 1
op: QLinearMatMul
opset: 10
cases:
  # [2, 4] times [4, 8] is 40, which is 10 steps.
  - name: rescales
    inputs:
      - {dtype: uint8, data: [[14, 18]]}
      - {dtype: float32, data: 0.5}
      - {dtype: uint8, data: 10}
      - {dtype: uint8, data: [[3], [5]]}
      - {dtype: float32, data: 2}
      - {dtype: uint8, data: 1}
      - {dtype: float32, data: 4}
      - {dtype: uint8, data: 100}
    outputs:
      - {dtype: uint8, data: [[110]]}
  - name: saturates
    inputs:
      - {dtype: uint8, data: [[200]]}
      - {dtype: float32, data: 1}
      - {dtype: uint8, data: 0}
      - {dtype: uint8, data: [[0, 20]]}
      - {dtype: float32, data: 1}
      - {dtype: uint8, data: 10}
      - {dtype: float32, data: 1}
      - {dtype: uint8, data: 128}
    outputs:
      - {dtype: uint8, data: [[0, 255]]}
