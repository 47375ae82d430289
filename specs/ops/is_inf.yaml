format: 1
op: IsInf
cases:
  - name: both_signs
    inputs:
      - {dtype: float32, data: [nan, inf, -inf, 3e38]}
    outputs:
      - {dtype: bool, data: [false, true, true, false]}
  - name: only_positive
    attrs: {detect_negative: 0}
    inputs:
      - {dtype: float32, data: [nan, inf, -inf, 0]}
    outputs:
      - {dtype: bool, data: [false, true, false, false]}
