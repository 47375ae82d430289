format: 1
op: Tan
cases:
  - name: values
    inputs:
      - {dtype: float32, data: [-2, -0.5, 0.5, 1, 3]}
    outputs:
      - {dtype: float32, data: [2.18503986, -0.54630249, 0.54630249, 1.55740772, -0.142546543]}
  - name: limits
    inputs:
      - {dtype: float32, data: [0, inf]}
    outputs:
      - {dtype: float32, data: [0, nan]}
