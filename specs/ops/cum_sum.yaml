format: 1
op: CumSum
cases:
  - name: inclusive
    inputs:
      - {dtype: float32, data: [2, 3, 4]}
      - {dtype: int64, data: 0}
    outputs:
      - {dtype: float32, data: [2, 5, 9]}
  - name: exclusive_in_reverse
    attrs: {exclusive: 1, reverse: 1}
    inputs:
      - {dtype: float32, data: [[2, 3, 4]]}
      - {dtype: int64, data: -1}
    outputs:
      - {dtype: float32, data: [[7, 4, 0]]}
