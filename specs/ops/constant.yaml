format: 1
op: Constant
cases:
  - name: tensor
    attrs: {value: {dtype: int32, data: [[7, -1]]}}
    inputs: []
    outputs:
      - {dtype: int32, data: [[7, -1]]}
  - name: one_float_is_a_scalar
    attrs: {value_float: 2.5}
    inputs: []
    outputs:
      - {dtype: float32, data: 2.5}
  - name: one_listed_integer_is_a_vector
    attrs: {value_ints: [3]}
    inputs: []
    outputs:
      - {dtype: int64, data: [3]}
