# Frozen: every release must read this whole. Add to the format with a new file.
format: 1
dtypes: [float16, int8]
ranks: 2-4
longest_axis: 4096
opsets: [11, 13-17]
quantised: any
constant: [weights, biases]
quantisation:
  activations: {dtypes: [int8, uint8], symmetric: false, per_channel: false}
  weights: {dtypes: [int8], symmetric: true, per_channel: true}
operators:
  - Add
  - com.acme.Swish
  - Conv:
      ranks: [4]
      quantised: true
      constant: [W]
      attributes: {group: 1, auto_pad: [NOTSET, VALID]}
      quantisation: {weights: {symmetric: any}}
  - Cast: {attributes: {to: [float16]}, opsets: 13}
  - LeakyRelu: {attributes: {alpha: [0.1]}, dtypes: any, longest_axis: 16}
  - Mul: {inputs: {B: {ranks: [0, 4], dtypes: [float16]}}}
