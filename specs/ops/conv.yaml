format: 1
op: Conv
opset: 11
cases:
  - name: kernel_is_not_flipped
    inputs:
      - {dtype: float32, shape: [1, 1, 1, 4], data: [1, 2, 3, 4]}
      - {dtype: float32, shape: [1, 1, 1, 2], data: [1, 10]}
      - {dtype: float32, data: [100]}
    outputs:
      - {dtype: float32, shape: [1, 1, 1, 3], data: [121, 132, 143]}
  - name: same_lower_pads_the_start
    attrs: {auto_pad: SAME_LOWER}
    inputs:
      - {dtype: float32, shape: [1, 1, 1, 3], data: [1, 2, 3]}
      - {dtype: float32, shape: [1, 1, 1, 2], data: [1, 10]}
    outputs:
      - {dtype: float32, shape: [1, 1, 1, 3], data: [10, 21, 32]}
  - name: dilated
    attrs: {dilations: [2]}
    inputs:
      - {dtype: float32, shape: [1, 1, 4], data: [1, 2, 3, 4]}
      - {dtype: float32, shape: [1, 1, 2], data: [1, 10]}
    outputs:
      - {dtype: float32, shape: [1, 1, 2], data: [31, 42]}
  - name: depthwise_with_multiplier
    attrs: {group: 2}
    inputs:
      - {dtype: float32, shape: [1, 2, 1, 1], data: [1, 10]}
      - {dtype: float32, shape: [4, 1, 1, 1], data: [1, 2, 3, 4]}
    outputs:
      - {dtype: float32, shape: [1, 4, 1, 1], data: [1, 2, 30, 40]}
