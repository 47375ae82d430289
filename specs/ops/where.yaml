format: 1
op: Where
cases:
  # Selecting by multiplication would let the NaN through.
  - name: unpicked_nan
    inputs:
      - {dtype: bool, data: [[true], [false]]}
      - {dtype: float32, data: [[1, 2], [nan, inf]]}
      - {dtype: float32, data: 7}
    outputs:
      - {dtype: float32, data: [[1, 2], [7, 7]]}
  - name: where_32191
    opset: 16
    source: {url: "https://github.com/microsoft/onnxruntime/issues/32191"}
    inputs:
      - {dtype: bool, data: [false, true]}
      - {dtype: float32, data: [4.0, -0.0]}
      - {dtype: float32, data: [6.0, 9.0]}
    outputs:
      - {dtype: float32, data: [6.0, -0.0]}
