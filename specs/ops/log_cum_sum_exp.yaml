format: 1
op: LogCumSumExp
cases:
  # 200 + ln n, though exp(200) overflows.
  - name: equal_terms
    inputs:
      - {dtype: float32, data: [200, 200, 200]}
    outputs:
      - {dtype: float32, data: [200, 200.693147, 201.098612]}
  - name: special_values
    inputs:
      - {dtype: float32, data: [-inf, 1, inf, 2, nan, 3]}
    outputs:
      - {dtype: float32, data: [-inf, 1, inf, inf, nan, nan]}
