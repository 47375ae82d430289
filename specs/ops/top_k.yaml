format: 1
op: TopK
cases:
  # Ties go to the lower index.
  - name: topk_6593
    opset: 11
    source: {url: "https://github.com/onnx/onnx/pull/6593"}
    inputs:
      - {dtype: float32, data: [5.0, 2.0, 5.0, 5.0]}
      - {dtype: int64, data: [2]}
    outputs:
      - {dtype: float32, data: [5.0, 5.0]}
      - {dtype: int64, data: [0, 2]}
  - name: smallest_down_columns
    attrs: {axis: 0, largest: 0}
    inputs:
      - {dtype: float32, data: [[3, 1], [2, 1], [2, 0]]}
      - {dtype: int64, data: [2]}
    outputs:
      - {dtype: float32, data: [[2, 0], [2, 1]]}
      - {dtype: int64, data: [[1, 2], [2, 0]]}
