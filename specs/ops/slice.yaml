format: 1
op: Slice
cases:
  - name: backwards_to_the_beginning
    inputs:
      - {dtype: float32, data: [1, 2, 3, 4, 5]}
      - {dtype: int64, data: [-1]}
      - {dtype: int64, data: [-9223372036854775808]}
      - {dtype: int64, data: [0]}
      - {dtype: int64, data: [-2]}
    outputs:
      - {dtype: float32, data: [5, 3, 1]}
  - name: end_is_clamped
    inputs:
      - {dtype: float32, data: [[1, 2, 3], [4, 5, 6]]}
      - {dtype: int64, data: [1]}
      - {dtype: int64, data: [100]}
      - {dtype: int64, data: [-1]}
    outputs:
      - {dtype: float32, data: [[2, 3], [5, 6]]}
