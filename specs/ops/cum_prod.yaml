format: 1
op: CumProd
cases:
  - name: inclusive
    inputs:
      - {dtype: float32, data: [2, 3, 4]}
      - {dtype: int64, data: 0}
    outputs:
      - {dtype: float32, data: [2, 6, 24]}
  - name: exclusive_in_reverse
    attrs: {exclusive: 1, reverse: 1}
    inputs:
      - {dtype: float32, data: [[2, 3, 4]]}
      - {dtype: int64, data: -1}
    outputs:
      - {dtype: float32, data: [[12, 4, 1]]}
