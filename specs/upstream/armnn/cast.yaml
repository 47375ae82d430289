# The source repeats the int32 case for two more devices. It compares with doctest::Approx, which
# allows 100 float32 epsilons times (1 + the value's size).
format: 1
suite: upstream/armnn
op: Cast
opset: 18
source:
  project: Arm NN
  license: MIT
  url: "https://github.com/ARM-software/armnn"
  file: delegate/src/test/CastTest.cpp
  note: "Copyright (c) 2021 Arm Ltd and Contributors"
  tolerance: {rtol: 1.1920929e-05, atol: 1.1920929e-05}
cases:
  - name: uint8_to_float32
    source: {test: CAST_UINT8_TO_FP32_CpuRef_Test}
    attrs: {to: float32}
    inputs:
      - dtype: uint8
        shape: [1, 3, 2, 3]
        data: [1, 3, 1, 3, 1, 3, 1, 3, 1, 3, 1, 3, 1, 2, 1, 3, 1, 3]
    outputs:
      - dtype: float32
        shape: [1, 3, 2, 3]
        data: [
          1.0, 3.0, 1.0, 3.0, 1.0, 3.0, 1.0, 3.0, 1.0, 3.0, 1.0, 3.0, 1.0, 2.0, 1.0, 3.0, 1.0, 3.0,
        ]
  - name: int32_to_float32
    source: {test: CAST_INT32_TO_FP32_CpuRef_Test}
    attrs: {to: float32}
    inputs:
      - dtype: int32
        shape: [1, 3, 2, 3]
        data: [-1, -3, -1, -3, -1, -3, -1, -3, 1, 3, 1, 3, 1, 2, 1, 3, 1, 3]
    outputs:
      - dtype: float32
        shape: [1, 3, 2, 3]
        data: [
          -1.0, -3.0, -1.0, -3.0, -1.0, -3.0, -1.0, -3.0, 1.0, 3.0, 1.0, 3.0, 1.0, 2.0, 1.0,
          3.0, 1.0, 3.0,
        ]
