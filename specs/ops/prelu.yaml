format: 1
op: PRelu
cases:
  - name: slope_on_last_axis
    inputs:
      - {dtype: float32, data: [[-1, -1], [-2, 2]]}
      - {dtype: float32, data: [0.5, 3]}
    outputs:
      - {dtype: float32, data: [[-0.5, -3], [-1, 2]]}
  - name: prelu_28732
    opset: 16
    source: {url: "https://github.com/microsoft/onnxruntime/issues/28732"}
    inputs:
      - {dtype: float32, data: [-3.0, inf, 2.0, -inf]}
      - {dtype: float32, data: [0.125, 0.75, 3.0, 2.0]}
    outputs:
      - {dtype: float32, data: [-0.375, inf, 2.0, -inf]}
