format: 1
op: LRN
cases:
  # The sums of squares are 5, 14 and 13.
  - name: edges_still_divide_by_size
    attrs: {size: 3, alpha: 3, beta: 1}
    inputs:
      - {dtype: float32, shape: [1, 3, 1, 1], data: [1, 2, 3]}
    outputs:
      - {dtype: float32, shape: [1, 3, 1, 1], data: [0.166666667, 0.133333333, 0.214285714]}
  - name: even_size_looks_ahead
    attrs: {size: 2, alpha: 2, beta: 0.5, bias: 0}
    inputs:
      - {dtype: float32, shape: [1, 2, 1, 1], data: [3, 4]}
    outputs:
      - {dtype: float32, shape: [1, 2, 1, 1], data: [0.6, 1]}
