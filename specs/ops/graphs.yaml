# Graphs that released optimisers have got wrong.
format: 1
cases:
  - name: cast_to_int_then_bool
    source: {url: "https://github.com/microsoft/onnxruntime/issues/28089"}
    graph:
      - {op: Cast, inputs: [x], outputs: [whole], attrs: {to: int32}}
      - {op: Cast, inputs: [whole], outputs: [y], attrs: {to: bool}}
    inputs:
      - {name: x, dtype: float32, data: [0.75, -0.5, 0, 2.5]}
    outputs:
      - {name: y, dtype: bool, data: [false, false, false, true]}

  - name: zero_pad_before_maxpool
    source: {url: "https://github.com/microsoft/onnxruntime/issues/24737"}
    graph:
      - {op: Pad, inputs: [x, pads], outputs: [padded]}
      - {op: MaxPool, inputs: [padded], outputs: [y], attrs: {kernel_shape: [2, 2]}}
    inputs:
      - {name: x, dtype: float32, shape: [1, 1, 3, 3], data: [-1, -2, -3, -4, -5, -6, -7, -8, -9]}
      - {name: pads, dtype: int64, data: [0, 0, 1, 1, 0, 0, 1, 1]}
    outputs:
      - name: y
        dtype: float32
        shape: [1, 1, 4, 4]
        data: [
          0,  0,  0, 0,
          0, -1, -2, 0,
          0, -4, -5, 0,
          0,  0,  0, 0,
        ]

  # Without keepdims, the rows' means [0, 1, 5] are taken off the columns. That leaves rows whose
  # mean squares are [4, 9, 9], and it is again the columns that are divided by [2, 3, 3].
  - name: layer_norm_without_keepdims
    source: {url: "https://github.com/microsoft/onnxruntime/issues/31144"}
    opset: 17
    graph:
      - {op: ReduceMean, inputs: [x], outputs: [mean], attrs: {axes: [-1], keepdims: 0}}
      - {op: Sub, inputs: [x, mean], outputs: [centred]}
      - {op: Pow, inputs: [centred, two], outputs: [squares]}
      - {op: ReduceMean, inputs: [squares], outputs: [variance], attrs: {axes: [-1], keepdims: 0}}
      - {op: Add, inputs: [variance, epsilon], outputs: [padded]}
      - {op: Sqrt, inputs: [padded], outputs: [deviation]}
      - {op: Div, inputs: [centred, deviation], outputs: [normalised]}
      - {op: Mul, inputs: [normalised, scale], outputs: [scaled]}
      - {op: Add, inputs: [scaled, bias], outputs: [y]}
    inputs:
      - {name: x, dtype: float32, data: [[-2, -1, 3], [-3, 4, 2], [3, 4, 8]]}
      - {name: two, dtype: float32, data: 2, const: true}
      - {name: epsilon, dtype: float32, data: 1e-12, const: true}
      - {name: scale, dtype: float32, data: [1, 3, 6], const: true}
      - {name: bias, dtype: float32, data: [0.5, 0.5, 0.5], const: true}
    outputs:
      - {name: y, dtype: float32, data: [[-0.5, -1.5, -3.5], [-1, 3.5, -5.5], [2, 3.5, 6.5]]}
