# Every later release must read this file to the same cases. Never edit it.
format: 1
suite: sample
op: Add
tags: [frozen]
source: {project: Example, license: MIT, tolerance: {rtol: 1e-6, steps: 1}}
cases:
  - name: numbers
    tolerance: {ulp: 2}
    inputs:
      - &x {dtype: Float32, data: [[1e-4, inf, -.inf], [7.0f, 0x7f, -0.0]]}
      - {<<: *x, const: true}
    outputs:
      - {dtype: float32, shape: [2, 3], data: [2e-4, .inf, -inf, 14, 254, -0.0], tolerance: exact}
  - name: quantised/per_channel
    activation: relu6
    source: {test: Quantised, line: 7}
    inputs:
      - {dtype: int8, data: [[1], [2]], quant: {scale: [0.5, 0.25], zero_point: [0, 1], axis: 0}}
      - {dtype: int8, shape: [2, 1], fill: 4, quant: {scale: 0.5}}
    outputs:
      - {dtype: uint8, quant: {scale: 0.25, zero_point: 3}}
  - name: omitted_input
    op: Pad
    opset: 19
    attrs: {mode: wrap}
    inputs:
      - {dtype: uint64, data: [18446744073709551615, 9007199254740993]}
      - {dtype: int64, data: [1, 0]}
      - null
      - {dtype: int32, data: [0], const: false}
  - id: own/id
    op: Cast
    attrs: {to: string}
    skip: its text varies
    golden_from_reference: true
    inputs: [{dtype: bfloat16, file: bits.npy}]
    outputs: [{dtype: string, data: ["1", nan]}]
  - name: tensor_attribute
    op: ConstantOfShape
    attrs: {value: {dtype: bool, data: [true]}}
    inputs: [{dtype: int64, data: [2]}]
  - name: mixed_dtypes
    expect: error
    inputs: [{dtype: float16, data: 1}, {dtype: complex64, data: 1-2j}]
