# The source's matrix comes from its helper TestMatrixTensorHandle, and its EXPECT_EQ is exact.
format: 1
suite: upstream/tensorflow-net
op: MatMul
opset: 18
source:
  project: TensorFlow.NET
  test: CApiEagerTest.Execute_MatMul_CPU
  license: Apache-2.0
  url: "https://github.com/SciSharp/TensorFlow.NET"
  tolerance: exact
cases:
  - name: execute_matmul_cpu
    inputs:
      - {dtype: float32, shape: [2, 2], data: [1.0, 2.0, 3.0, 4.0]}
      - {dtype: float32, shape: [2, 2], data: [1.0, 2.0, 3.0, 4.0]}
    outputs:
      - {dtype: float32, shape: [2, 2], data: [7.0, 10.0, 15.0, 22.0]}
