format: 1
op: CenterCropPad
cases:
  - name: odd_crop_leans_left
    inputs:
      - {dtype: float32, data: [1, 2, 3, 4, 5]}
      - {dtype: int64, data: [2]}
    outputs:
      - {dtype: float32, data: [2, 3]}
  - name: odd_padding_goes_right
    inputs:
      - {dtype: float32, data: [1, 2]}
      - {dtype: int64, data: [5]}
    outputs:
      - {dtype: float32, data: [0, 1, 2, 0, 0]}
