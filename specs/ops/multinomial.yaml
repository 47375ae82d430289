format: 1
op: Multinomial
cases:
  # The inputs are logarithms, so 0 is a weight of 1.
  - name: one_class_has_all_the_mass
    attrs: {sample_size: 2}
    inputs:
      - {dtype: float32, data: [[-inf, -inf, 0], [-inf, -3, -inf]]}
    outputs:
      - {dtype: int32, data: [[2, 2], [1, 1]]}
