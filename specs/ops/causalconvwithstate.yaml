format: 1
op: CausalConvWithState
opset: 27
cases:
  # The weights write the last three samples as digits.
  - name: starts_from_zeros
    inputs:
      - {dtype: float32, data: [[[1, 2, 3, 4]]]}
      - &digits {dtype: float32, data: [[[100, 10, 1]]]}
    outputs:
      - {dtype: float32, data: [[[1, 12, 123, 234]]]}
      - {dtype: float32, data: [[[3, 4]]]}
  - name: a_short_input_keeps_part_of_the_state
    inputs:
      - {dtype: float32, data: [[[5]]]}
      - *digits
      - {dtype: float32, data: [0.5]}
      - {dtype: float32, data: [[[3, 4]]]}
    outputs:
      - {dtype: float32, data: [[[345.5]]]}
      - {dtype: float32, data: [[[4, 5]]]}
  - name: dilation_keeps_the_samples_that_it_skips
    opset: 29
    attrs: {dilation: 2}
    inputs:
      - {dtype: float32, data: [[[5, 6]]]}
      - *digits
      - {dtype: float32, data: [0]}
      - {dtype: float32, data: [[[1, 2, 3, 4]]]}
    outputs:
      - {dtype: float32, data: [[[135, 246]]]}
      - {dtype: float32, data: [[[3, 4, 5, 6]]]}
  # The sums are 1 and -1, and the logistic function of 1 is 0.7310586.
  - name: silu_follows_the_bias_and_spares_the_state
    attrs: {activation: silu}
    inputs:
      - {dtype: float32, data: [[[2, -2]]]}
      - {dtype: float32, data: [[[1, 1]]]}
      - {dtype: float32, data: [-1]}
    outputs:
      - {dtype: float32, data: [[[0.7310586, -0.26894143]]]}
      - {dtype: float32, data: [[[-2]]]}
