format: 1
op: Clip
cases:
  - name: only_max
    inputs:
      - {dtype: float32, data: [-9, 1, 9]}
      - null
      - {dtype: float32, data: 2}
    outputs:
      - {dtype: float32, data: [-9, 1, 2]}
  # Everything becomes max.
  - name: min_above_max
    inputs:
      - {dtype: float32, data: [-9, 3, 9]}
      - {dtype: float32, data: 5}
      - {dtype: float32, data: 2}
    outputs:
      - {dtype: float32, data: [2, 2, 2]}
  - name: clip_32475
    opset: 13
    source: {url: "https://github.com/microsoft/onnxruntime/pull/32475"}
    inputs:
      - {dtype: int64, data: [3000000000, 7, 2500000000, -4, 3000000000]}
      - {dtype: int64, data: -10}
      - {dtype: int64, data: 50}
    outputs:
      - {dtype: int64, data: [50, 7, 50, -4, 50]}
