format: 1
op: Bernoulli
cases:
  - name: one_is_certain_and_zero_impossible
    inputs:
      - {dtype: float32, data: [1, 0, 0, 1, 1]}
    outputs:
      - {dtype: float32, data: [1, 0, 0, 1, 1]}
  - name: as_booleans
    attrs: {dtype: bool, seed: 3}
    inputs:
      - {dtype: float32, data: [[0, 1]]}
    outputs:
      - {dtype: bool, data: [[false, true]]}
