format: 1
op: SpaceToDepth
cases:
  - name: channels_interleave
    attrs: {blocksize: 2}
    inputs:
      - {dtype: float32, shape: [1, 2, 2, 2], data: [0, 1, 2, 3, 4, 5, 6, 7]}
    outputs:
      - {dtype: float32, shape: [1, 8, 1, 1], data: [0, 4, 1, 5, 2, 6, 3, 7]}
  - name: two_blocks
    attrs: {blocksize: 2}
    inputs:
      - {dtype: float32, shape: [1, 1, 2, 4], data: [0, 1, 2, 3, 4, 5, 6, 7]}
    outputs:
      - {dtype: float32, shape: [1, 4, 1, 2], data: [0, 2, 1, 3, 4, 6, 5, 7]}
