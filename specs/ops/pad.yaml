format: 1
op: Pad
cases:
  - name: reflect_omits_the_edge
    attrs: {mode: reflect}
    inputs:
      - {dtype: float32, data: [1, 2, 3]}
      - {dtype: int64, data: [2, 1]}
    outputs:
      - {dtype: float32, data: [3, 2, 1, 2, 3, 2]}
  - name: wrap
    opset: 19
    attrs: {mode: wrap}
    inputs:
      - {dtype: float32, data: [1, 2, 3]}
      - {dtype: int64, data: [1, 2]}
    outputs:
      - {dtype: float32, data: [3, 1, 2, 3, 1, 2]}
  - name: negative_pad_removes
    inputs:
      - {dtype: float32, data: [[1, 2, 3]]}
      - {dtype: int64, data: [-1, 2]}
      - {dtype: float32, data: 9}
      - {dtype: int64, data: [-1]}
    outputs:
      - {dtype: float32, data: [[2, 3, 9, 9]]}
