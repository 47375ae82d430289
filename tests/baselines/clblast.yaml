# What opconform expects not to pass. `case` takes * and ?; updates keep each `reason`.
format: 1
backends:
  "clblast":
    - {case: "generated/Gemm/float32/24x19x33,*", status: skip, reason: ""}
    - {case: "generated/Gemm/float32/33x8x17,*", status: skip, reason: ""}
    - {case: "generated/Gemm/float32/empty,*", status: skip, reason: ""}
    - {case: "generated/Gemm/float32/mismatched,2x3,4x2", status: skip, reason: ""}
    - {case: "generated/MatMul/float32/0x3x5,*", status: skip, reason: ""}
    - {case: "generated/MatMul/float32/0x5,*", status: skip, reason: ""}
    - {case: "generated/MatMul/float32/24x19x33,*", status: skip, reason: ""}
    - {case: "generated/MatMul/float32/33x8x17,*", status: skip, reason: ""}
    - {case: "generated/MatMul/float32/3x0,*", status: skip, reason: ""}
    - {case: "generated/MatMul/float32/3x5,5x0", status: skip, reason: ""}
    - {case: "generated/MatMul/float32/3x5,5x0,const", status: skip, reason: ""}
    - {case: "generated/MatMul/float32/mismatched,2x3,4x2", status: skip, reason: ""}
    - {case: "onnx/*", status: skip, reason: ""}
    - {case: "onnx/gemm_*", status: pass, reason: ""}
    - {case: "onnx/gemm_linear_empty_*", status: skip, reason: ""}
    - {case: "onnx/matmul_*", status: pass, reason: ""}
    - {case: "ops/*", status: skip, reason: ""}
    - {case: "ops/gemm/*", status: pass, reason: ""}
    - {case: "ops/mat_mul/*", status: pass, reason: ""}
    - {case: "ops/mat_mul/int64_beyond_float64", status: unsupported, reason: ""}
    - {case: "upstream/armnn/cast/*", status: skip, reason: ""}
    - {case: "upstream/executorch/cdist/p_*", status: skip, reason: ""}
    - {case: "upstream/tim-vx/gather/shape_5_3_2_2_int32_axis_1_batchdims_1", status: skip, reason: ""}
