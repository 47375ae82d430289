format: 1
op: Round
cases:
  - name: halves
    inputs:
      - {dtype: float32, data: [-2.5, -1.5, 1.5, 2.5, 2.75]}
    outputs:
      - {dtype: float32, data: [-2, -2, 2, 2, 3]}
  # Whole numbers and special values come back as they are.
  - name: unchanged
    inputs:
      - {dtype: float32, data: [-0.0, 8388609, 1e19, -inf, nan]}
    outputs:
      - {dtype: float32, data: [-0.0, 8388609, 1e19, -inf, nan]}
