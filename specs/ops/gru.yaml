format: 1
op: GRU
cases:
  # Both gates are 1/2. The candidate is 2/2 + 4.
  - name: linear_before_reset_0
    attrs: {hidden_size: 1, linear_before_reset: 0, activations: [Sigmoid, Relu]}
    inputs:
      - {dtype: float32, shape: [1, 1, 1], data: [1]}
      - {dtype: float32, shape: [1, 3, 1], data: [0, 0, 0]}
      - {dtype: float32, shape: [1, 3, 1], data: [0, 0, 1]}
      - {dtype: float32, data: [[0, 0, 0, 0, 0, 4]]}
      - null
      - {dtype: float32, shape: [1, 1, 1], data: [2]}
    outputs:
      - {dtype: float32, shape: [1, 1, 1, 1], data: [3.5]}
  # Both gates are 1/2. The candidate is (2 + 4)/2.
  - name: linear_before_reset_1
    attrs: {hidden_size: 1, linear_before_reset: 1, activations: [Sigmoid, Relu]}
    inputs:
      - {dtype: float32, shape: [1, 1, 1], data: [1]}
      - {dtype: float32, shape: [1, 3, 1], data: [0, 0, 0]}
      - {dtype: float32, shape: [1, 3, 1], data: [0, 0, 1]}
      - {dtype: float32, data: [[0, 0, 0, 0, 0, 4]]}
      - null
      - {dtype: float32, shape: [1, 1, 1], data: [2]}
    outputs:
      - {dtype: float32, shape: [1, 1, 1, 1], data: [2.5]}
