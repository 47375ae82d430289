format: 1
op: RotaryEmbedding
cases:
  # Position 1 turns the first pair by a right angle.
  - name: halves
    inputs:
      - {dtype: float32, shape: [1, 1, 1, 4], data: [1, 2, 3, 4]}
      - {dtype: float32, data: [[1, 1], [0, 1]]}
      - {dtype: float32, data: [[0, 0], [1, 0]]}
      - {dtype: int64, data: [[1]]}
    outputs:
      - {dtype: float32, shape: [1, 1, 1, 4], data: [-3, 2, 1, 4]}
  - name: interleaved
    attrs: {interleaved: 1}
    inputs:
      - {dtype: float32, shape: [1, 1, 1, 4], data: [1, 2, 3, 4]}
      - {dtype: float32, data: [[1, 1], [0, 1]]}
      - {dtype: float32, data: [[0, 0], [1, 0]]}
      - {dtype: int64, data: [[1]]}
    outputs:
      - {dtype: float32, shape: [1, 1, 1, 4], data: [-2, 1, 3, 4]}
