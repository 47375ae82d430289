format: 1
op: AveragePool
opset: 19
cases:
  - name: pads_are_left_out_by_default
    attrs: {kernel_shape: [2], pads: [1, 1]}
    inputs:
      - {dtype: float32, shape: [1, 1, 2], data: [2, 6]}
    outputs:
      - {dtype: float32, shape: [1, 1, 3], data: [2, 4, 6]}
  - name: ceil_mode_averages_a_partial_window
    attrs: {kernel_shape: [2], strides: [2], ceil_mode: 1}
    inputs:
      - {dtype: float32, shape: [1, 1, 3], data: [2, 4, 9]}
    outputs:
      - {dtype: float32, shape: [1, 1, 2], data: [3, 9]}
  - name: averagepool_24681
    source: {url: "https://github.com/microsoft/onnxruntime/issues/24681"}
    attrs: {kernel_shape: [2, 1], pads: [0, 0, 1, 0], count_include_pad: 1}
    inputs:
      - {dtype: float32, shape: [1, 1, 2, 1], data: [2.0, 6.0]}
    outputs:
      - {dtype: float32, shape: [1, 1, 2, 1], data: [4.0, 3.0]}
