format: 1
op: Pow
cases:
  - name: negative_base
    inputs:
      - {dtype: float32, data: [-2, -2, -2, 4]}
      - {dtype: float32, data: [3, -2, 0.5, 0.5]}
    outputs:
      - {dtype: float32, data: [-8, 0.25, nan, 2]}
  # 3^39 needs 62 bits.
  - name: beyond_float64
    inputs:
      - {dtype: int64, data: [3, -2]}
      - {dtype: int64, data: [39, 5]}
    outputs:
      - {dtype: int64, data: [4052555153018976267, -32]}
