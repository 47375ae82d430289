format: 1
op: Cast
cases:
  - name: wraps
    attrs: {to: int8}
    inputs:
      - {dtype: int16, data: [200, -129, 256]}
    outputs:
      - {dtype: int8, data: [-56, 127, 0]}
  - name: ties_and_overflow
    attrs: {to: float16}
    inputs:
      - {dtype: float32, data: [2049, 2051, 65519, 65520]}
    outputs:
      - {dtype: float16, data: [2048, 2052, 65504, inf]}
  - name: float8_saturates
    opset: 19
    attrs: {to: float8_e4m3fn}
    inputs:
      - {dtype: float32, data: [17, 19, 1000, -inf]}
    outputs:
      - {dtype: float8_e4m3fn, data: [16, 20, 448, -448]}
  - name: cast_35932
    opset: 13
    source: {url: "https://github.com/openvinotoolkit/openvino/issues/35932"}
    attrs: {to: 9}
    inputs:
      - {dtype: float32, data: [0.0, nan, 2.0]}
    outputs:
      - {dtype: bool, data: [false, true, true]}
