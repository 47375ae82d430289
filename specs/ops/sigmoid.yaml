format: 1
op: Sigmoid
cases:
  - name: values
    inputs:
      - {dtype: float32, data: [-2, -0.5, 0.5, 1, 3]}
    outputs:
      - {dtype: float32, data: [0.119202922, 0.377540669, 0.622459331, 0.731058579, 0.952574127]}
  - name: limits
    inputs:
      - {dtype: float32, data: [0, 1000, -1000, nan]}
    outputs:
      - {dtype: float32, data: [0.5, 1, 0, nan]}
