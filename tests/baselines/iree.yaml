# What opconform expects not to pass. `case` takes * and ?; updates keep each `reason`.
format: 1
backends:
  "iree":
    - {case: "generated/Attention/float32/boundary,batch=3,heads=34x17", status: unsupported, reason: ""}
    - {case: "generated/LogCumSumExp/float32/rows,2x1025,axis=-1", status: unsupported, reason: ""}
    - {case: "generated/Max/float32/scalar,scalar,3x19", status: error, severity: ordinary, digest: "120765a4d26727ef", message: "'tensor.cast' op operand type 'tensor<f32>' and result type 'tensor<3x19xf32>' are cast incompatible", reason: ""}
    - {case: "generated/MaxPool/int8/negative,2x3x5x6x7,kernel_shape=2_2_2,pads=1_1_1_1_1_1", status: crash, severity: ordinary, digest: "35c19b63b4399f34", message: "the runner was killed by SIGSEGV", reason: ""}
    - {case: "generated/ReduceMean/float16/noop,3x4x5,axes=none,noop_with_empty_axes=1,keepdims=0", status: skip, reason: ""}
    - {case: "generated/Resize/float16/*", status: unsupported, reason: ""}
    - {case: "generated/RotaryEmbedding/float32/1x8x32x128,rank=3,positions=const-cache", status: unsupported, reason: ""}
    - {case: "ops/dequantize_packed/the_cached_sum_is_ignored", status: unsupported, reason: ""}
    - {case: "ops/reduce_min/empty_set", status: skip, reason: ""}
