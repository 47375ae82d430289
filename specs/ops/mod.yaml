format: 1
op: Mod
cases:
  - name: sign_of_divisor
    inputs:
      - {dtype: int32, data: [7, -7, 7, -7]}
      - {dtype: int32, data: [3, 3, -3, -3]}
    outputs:
      - {dtype: int32, data: [1, 2, -2, -1]}
  - name: sign_of_dividend
    attrs: {fmod: 1}
    inputs:
      - {dtype: float32, data: [7.5, -7.5, 7.5, 5]}
      - {dtype: float32, data: [2, 2, -2, inf]}
    outputs:
      - {dtype: float32, data: [1.5, -1.5, 1.5, 5]}
  - name: floored_floats
    opset: 28
    inputs:
      - {dtype: float32, data: [7.5, -7.5, 7.5]}
      - {dtype: float32, data: [2, 2, -2]}
    outputs:
      - {dtype: float32, data: [1.5, 0.5, -0.5]}
  - name: mod_35829
    opset: 13
    source: {url: "https://github.com/openvinotoolkit/openvino/issues/35829"}
    inputs:
      - {dtype: int64, data: [100000007, 20]}
      - {dtype: int64, data: [10, 7]}
    outputs:
      - {dtype: int64, data: [7, 6]}
