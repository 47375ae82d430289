format: 1
op: ReduceLogSumExp
cases:
  # x + ln 2.
  - name: exp_would_overflow
    attrs: {keepdims: 0}
    inputs:
      - {dtype: float32, data: [[0, 0], [100, 100]]}
      - {dtype: int64, data: [1]}
    outputs:
      - {dtype: float32, data: [0.693147181, 100.693147]}
  - name: minus_infinity
    attrs: {keepdims: 0}
    inputs:
      - {dtype: float32, data: [[-inf, 2], [-inf, -inf]]}
      - {dtype: int64, data: [1]}
    outputs:
      - {dtype: float32, data: [2, -inf]}
