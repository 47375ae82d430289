format: 1
op: Dropout
cases:
  - name: inference_neither_drops_nor_scales
    inputs:
      - {dtype: float32, data: [1, -2, 3]}
      - {dtype: float32, data: 0.75}
    outputs:
      - {dtype: float32, data: [1, -2, 3]}
      - {dtype: bool, data: [true, true, true]}
  - name: training_with_ratio_zero
    inputs:
      - {dtype: float32, data: [1, -2, 3]}
      - {dtype: float32, data: 0}
      - {dtype: bool, data: true}
    outputs:
      - {dtype: float32, data: [1, -2, 3]}
