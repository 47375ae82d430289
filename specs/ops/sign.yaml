format: 1
op: Sign
cases:
  - name: floats
    inputs:
      - {dtype: float32, data: [-1e-30, 0, 0.5, inf]}
    outputs:
      - {dtype: float32, data: [-1, 0, 1, 1]}
  - name: low_bits_zero
    inputs:
      - {dtype: int64, data: [4294967296, -4294967296, 0]}
    outputs:
      - {dtype: int64, data: [1, -1, 0]}
