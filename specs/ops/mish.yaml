format: 1
op: Mish
cases:
  - name: values
    inputs:
      - {dtype: float32, data: [-2, -0.5, 0.5, 1, 3]}
    outputs:
      - {dtype: float32, data: [-0.252501483, -0.220743775, 0.375245211, 0.865098388, 2.986535]}
  - name: limits
    inputs:
      - {dtype: float32, data: [0, 1000, -1000]}
    outputs:
      - {dtype: float32, data: [0, 1000, 0]}
