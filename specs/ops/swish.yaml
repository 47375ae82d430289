format: 1
op: Swish
cases:
  - name: values
    inputs:
      - {dtype: float32, data: [-2, -0.5, 0.5, 1, 3]}
    outputs:
      - {dtype: float32, data: [-0.238405844, -0.188770334, 0.311229666, 0.731058579, 2.85772238]}
  - name: limits
    inputs:
      - {dtype: float32, data: [0, 1000, -1000]}
    outputs:
      - {dtype: float32, data: [0, 1000, 0]}
  - name: alpha
    attrs: {alpha: 2}
    inputs:
      - {dtype: float32, data: [-2, -0.5, 0.5, 1, 3]}
    outputs:
      - {dtype: float32, data: [-0.0359724199, -0.134470711, 0.365529289, 0.880797078, 2.99258213]}
