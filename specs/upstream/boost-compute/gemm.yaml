# The source reuses one buffer for C, so each C here is what the call before it left there.
# Its tolerance of 1e-4 is in percent.
format: 1
suite: upstream/boost-compute
op: Gemm
opset: 18
source:
  project: Boost.Compute
  license: BSL-1.0
  url: "https://github.com/boostorg/compute"
  file: test/test_blas_gemm.cpp
  note: "Copyright (c) 2013 Kyle Lutz"
  tolerance: {rtol: 1e-06}
cases:
  - name: float3x3_a_times_a
    source: {test: gemm_float3x3}
    attrs: {alpha: 1.0, beta: 0.0}
    inputs:
      - {dtype: float32, shape: [3, 3], data: [1.0, 2.0, 3.0, 4.0, 5.0, 6.0, 7.0, 8.0, 9.0]}
      - {dtype: float32, shape: [3, 3], data: [1.0, 2.0, 3.0, 4.0, 5.0, 6.0, 7.0, 8.0, 9.0]}
      - {dtype: float32, shape: [3, 3], fill: 0.0}
    outputs:
      - dtype: float32
        shape: [3, 3]
        data: [30.0, 36.0, 42.0, 66.0, 81.0, 96.0, 102.0, 126.0, 150.0]
  - name: float3x3_a_times_b
    source: {test: gemm_float3x3}
    attrs: {alpha: 1.0, beta: 0.0}
    inputs:
      - {dtype: float32, shape: [3, 3], data: [1.0, 2.0, 3.0, 4.0, 5.0, 6.0, 7.0, 8.0, 9.0]}
      - dtype: float32
        shape: [3, 3]
        data: [10.0, 12.0, 14.0, 24.0, 25.0, 26.0, 37.0, 38.0, 39.0]
      - dtype: float32
        shape: [3, 3]
        data: [30.0, 36.0, 42.0, 66.0, 81.0, 96.0, 102.0, 126.0, 150.0]
    outputs:
      - dtype: float32
        shape: [3, 3]
        data: [169.0, 176.0, 183.0, 382.0, 401.0, 420.0, 595.0, 626.0, 657.0]
  - name: float2x3_a_times_b
    source: {test: gemm_float2x3}
    attrs: {alpha: 1.0, beta: 0.0}
    inputs:
      - {dtype: float32, shape: [3, 2], data: [2.0, 1.0, 4.0, 3.0, 6.0, 5.0]}
      - {dtype: float32, shape: [2, 3], data: [1.0, 2.0, 3.0, 4.0, 5.0, 6.0]}
      - {dtype: float32, shape: [3, 3], fill: 0.0}
    outputs:
      - {dtype: float32, shape: [3, 3], data: [6.0, 9.0, 12.0, 16.0, 23.0, 30.0, 26.0, 37.0, 48.0]}
  - name: float2x3_b_times_a
    source: {test: gemm_float2x3}
    attrs: {alpha: 1.0, beta: 0.0}
    inputs:
      - {dtype: float32, shape: [2, 3], data: [1.0, 2.0, 3.0, 4.0, 5.0, 6.0]}
      - {dtype: float32, shape: [3, 2], data: [2.0, 1.0, 4.0, 3.0, 6.0, 5.0]}
      - {dtype: float32, shape: [2, 2], data: [6.0, 9.0, 12.0, 16.0]}
    outputs:
      - {dtype: float32, shape: [2, 2], data: [28.0, 22.0, 64.0, 49.0]}
  - name: float2x3_alpha
    source: {test: gemm_float2x3}
    attrs: {alpha: 2.0, beta: 0.0}
    inputs:
      - {dtype: float32, shape: [2, 3], data: [1.0, 2.0, 3.0, 4.0, 5.0, 6.0]}
      - {dtype: float32, shape: [3, 2], data: [2.0, 1.0, 4.0, 3.0, 6.0, 5.0]}
      - {dtype: float32, shape: [2, 2], data: [28.0, 22.0, 64.0, 49.0]}
    outputs:
      - {dtype: float32, shape: [2, 2], data: [56.0, 44.0, 128.0, 98.0]}
  - name: float2x3_beta
    source: {test: gemm_float2x3}
    attrs: {alpha: 1.0, beta: 3.0}
    inputs:
      - {dtype: float32, shape: [2, 3], data: [1.0, 2.0, 3.0, 4.0, 5.0, 6.0]}
      - {dtype: float32, shape: [3, 2], data: [2.0, 1.0, 4.0, 3.0, 6.0, 5.0]}
      - {dtype: float32, shape: [2, 2], data: [4.0, 4.0, 4.0, 4.0]}
    outputs:
      - {dtype: float32, shape: [2, 2], data: [40.0, 34.0, 76.0, 61.0]}
  - name: float2x3_alpha_and_beta
    source: {test: gemm_float2x3}
    attrs: {alpha: 3.0, beta: 2.0}
    inputs:
      - {dtype: float32, shape: [2, 3], data: [1.0, 2.0, 3.0, 4.0, 5.0, 6.0]}
      - {dtype: float32, shape: [3, 2], data: [2.0, 1.0, 4.0, 3.0, 6.0, 5.0]}
      - {dtype: float32, shape: [2, 2], data: [3.0, 3.0, 3.0, 3.0]}
    outputs:
      - {dtype: float32, shape: [2, 2], data: [90.0, 72.0, 198.0, 153.0]}
