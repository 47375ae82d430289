format: 1
op: QuantizeLinear
cases:
  # Without a zero point the output is uint8.
  - name: saturates
    inputs:
      - {dtype: float32, data: [-1000, -1, 3, 1e10]}
      - {dtype: float32, data: 0.5}
    outputs:
      - {dtype: uint8, data: [0, 0, 6, 255]}
  - name: per_axis
    inputs:
      - {dtype: float32, data: [[2, 2], [-4, -4]]}
      - {dtype: float32, data: [1, 0.5]}
      - {dtype: int8, data: [0, 10]}
    outputs:
      - {dtype: int8, data: [[2, 14], [-4, 2]]}
  - name: short_last_block
    opset: 21
    attrs: {block_size: 2}
    inputs:
      - {dtype: float32, data: [[2, 4, 8]]}
      - {dtype: float32, data: [[2, 4]]}
      - {dtype: int8, data: [[0, 1]]}
    outputs:
      - {dtype: int8, data: [[1, 2, 3]]}
  # Ties go to even before the zero point is added.
  - name: quantizelinear_25045
    opset: 13
    source: {url: "https://github.com/microsoft/onnxruntime/issues/25045"}
    inputs:
      - {dtype: float32, data: [0.5, 1.5, 2.5, 3.5]}
      - {dtype: float32, data: 1.0}
      - {dtype: int8, data: 1}
    outputs:
      - {dtype: int8, data: [1, 3, 3, 5]}
