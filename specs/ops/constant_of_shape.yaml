format: 1
op: ConstantOfShape
cases:
  - name: float_zero_by_default
    inputs:
      - {dtype: int64, data: [1, 2]}
    outputs:
      - {dtype: float32, data: [[0, 0]]}
  - name: empty_shape_gives_a_scalar
    attrs: {value: {dtype: int32, data: [7]}}
    inputs:
      - {dtype: int64, shape: [0], data: []}
    outputs:
      - {dtype: int32, data: 7}
