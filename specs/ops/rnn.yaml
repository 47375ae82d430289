format: 1
op: RNN
cases:
  # tanh(0.5), and then tanh(1 + tanh(0.5)).
  - name: tanh_by_default
    attrs: {hidden_size: 1}
    inputs:
      - {dtype: float32, shape: [2, 1, 1], data: [1, 2]}
      - {dtype: float32, shape: [1, 1, 1], data: [0.5]}
      - {dtype: float32, shape: [1, 1, 1], data: [1]}
    outputs:
      - {dtype: float32, shape: [2, 1, 1, 1], data: [0.462117157, 0.898063011]}
  - name: reverse_keeps_time_order
    attrs: {hidden_size: 1, direction: reverse, activations: [Relu]}
    inputs:
      - {dtype: float32, shape: [2, 1, 1], data: [1, 2]}
      - {dtype: float32, shape: [1, 1, 1], data: [1]}
      - {dtype: float32, shape: [1, 1, 1], data: [3]}
    outputs:
      - {dtype: float32, shape: [2, 1, 1, 1], data: [7, 2]}
      - {dtype: float32, shape: [1, 1, 1], data: [7]}
