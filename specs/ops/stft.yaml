format: 1
op: STFT
cases:
  # A frame of two gives its sum and its difference.
  - name: overlapping_frames
    inputs:
      - {dtype: float32, shape: [1, 4, 1], data: [1, 2, 3, 4]}
      - {dtype: int64, data: 1}
      - null
      - {dtype: int64, data: 2}
    outputs:
      - {dtype: float32, data: [[[[3, 0], [-1, 0]], [[5, 0], [-1, 0]], [[7, 0], [-1, 0]]]]}
  - name: window
    inputs:
      - {dtype: float32, shape: [1, 4, 1], data: [1, 2, 3, 4]}
      - {dtype: int64, data: 2}
      - {dtype: float32, data: [2, 1]}
    outputs:
      - {dtype: float32, data: [[[[4, 0], [0, 0]], [[10, 0], [2, 0]]]]}
