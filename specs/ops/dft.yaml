format: 1
op: DFT
cases:
  - name: ramp
    inputs:
      - {dtype: float32, shape: [1, 4, 1], data: [1, 2, 3, 4]}
    outputs:
      - {dtype: float32, data: [[[10, 0], [-2, 2], [-2, 0], [-2, -2]]]}
  - name: inverse_divides_by_length
    attrs: {inverse: 1}
    inputs:
      - {dtype: float32, data: [[[10, 0], [-2, 2], [-2, 0], [-2, -2]]]}
    outputs:
      - {dtype: float32, data: [[[1, 0], [2, 0], [3, 0], [4, 0]]]}
  - name: onesided_with_padding
    attrs: {onesided: 1}
    inputs:
      - {dtype: float32, shape: [1, 2, 1], data: [1, 2]}
      - {dtype: int64, data: 4}
    outputs:
      - {dtype: float32, data: [[[3, 0], [1, -2], [-1, 0]]]}
