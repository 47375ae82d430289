format: 1
op: LSTM
cases:
  # C = 5 * 1 + 2 * 7, and H = 3 * C.
  - name: gate_order_is_iofc
    attrs: {hidden_size: 1, activations: [Relu, Relu, Relu]}
    inputs:
      - {dtype: float32, shape: [1, 1, 1], data: [1]}
      - {dtype: float32, shape: [1, 4, 1], data: [2, 3, 5, 7]}
      - {dtype: float32, shape: [1, 4, 1], data: [0, 0, 0, 0]}
      - null
      - null
      - null
      - {dtype: float32, shape: [1, 1, 1], data: [1]}
    outputs:
      - {dtype: float32, shape: [1, 1, 1, 1], data: [57]}
      - {dtype: float32, shape: [1, 1, 1], data: [57]}
      - {dtype: float32, shape: [1, 1, 1], data: [19]}
  # H = tanh(1) / 2.
  - name: zero_weights_halve_the_cell
    attrs: {hidden_size: 1}
    inputs:
      - {dtype: float32, shape: [1, 1, 1], data: [1]}
      - {dtype: float32, shape: [1, 4, 1], data: [0, 0, 0, 0]}
      - {dtype: float32, shape: [1, 4, 1], data: [0, 0, 0, 0]}
      - null
      - null
      - null
      - {dtype: float32, shape: [1, 1, 1], data: [2]}
    outputs:
      - {dtype: float32, shape: [1, 1, 1, 1], data: [0.380797078]}
      - {dtype: float32, shape: [1, 1, 1], data: [0.380797078]}
      - {dtype: float32, shape: [1, 1, 1], data: [1]}
