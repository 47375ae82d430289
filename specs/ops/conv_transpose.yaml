format: 1
op: ConvTranspose
opset: 11
cases:
  - name: overlaps_add
    attrs: {strides: [1, 2]}
    inputs:
      - {dtype: float32, shape: [1, 1, 1, 2], data: [1, 2]}
      - {dtype: float32, shape: [1, 1, 1, 3], data: [1, 10, 100]}
    outputs:
      - {dtype: float32, shape: [1, 1, 1, 5], data: [1, 10, 102, 20, 200]}
  - name: output_padding_gets_the_bias
    attrs: {strides: [1, 2], output_padding: [0, 1]}
    inputs:
      - {dtype: float32, shape: [1, 1, 1, 2], data: [1, 2]}
      - {dtype: float32, shape: [1, 1, 1, 2], data: [1, 10]}
      - {dtype: float32, data: [5]}
    outputs:
      - {dtype: float32, shape: [1, 1, 1, 5], data: [6, 15, 7, 25, 5]}
  - name: output_shape_crops_the_start
    attrs: {strides: [1, 2], output_shape: [1, 4]}
    inputs:
      - {dtype: float32, shape: [1, 1, 1, 2], data: [1, 2]}
      - {dtype: float32, shape: [1, 1, 1, 3], data: [1, 10, 100]}
    outputs:
      - {dtype: float32, shape: [1, 1, 1, 4], data: [10, 102, 20, 200]}
