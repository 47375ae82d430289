# What opconform expects not to pass. `case` takes * and ?; updates keep each `reason`.
format: 1
backends:
  "executorch:kernels=xnnpack":
    - {case: "generated/*", status: unsupported, reason: ""}
    - {case: "generated/AveragePool/float32/extreme,2x3x5x7,kernel_shape=5_1", status: pass, reason: ""}
    - {case: "generated/AveragePool/float32/tiles,1x1x523x3,kernel_shape=3_3,strides=2_2,pads=1_1_1_1", status: pass, reason: ""}
    - {case: "generated/Concat/float16/3x1031,axis=1,lengths=1031_259", status: pass, reason: ""}
    - {case: "generated/Conv/float32/attributes,2x4x8x11,8x4x2x3,dilations=1_2,pads=1_0_1_2,strides=2_3", status: pass, reason: ""}
    - {case: "generated/Conv/float32/boundary,1x1x7x10,1x1x1x1,strides=2_2,pads=0_0_0_0,group=1", status: pass, reason: ""}
    - {case: "generated/Div/float32/*", status: pass, reason: ""}
    - {case: "generated/Exp/float32/2x3x1x2x3x2", status: pass, reason: ""}
    - {case: "generated/Gemm/*", status: pass, reason: ""}
    - {case: "generated/LayerNormalization/float32/scale=3x1x5", status: skip, reason: ""}
    - {case: "generated/Max/float32/*", status: pass, reason: ""}
    - {case: "generated/MaxPool/float16/plain,2x2x8x11,kernel_shape=2_3", status: pass, reason: ""}
    - {case: "generated/Min/float32/const_first,scalar", status: pass, reason: ""}
    - {case: "generated/Resize/float16/negative-axis,2x2x5x8,sizes,10_12,mode=linear,axes=-1_-2,policy=not_larger", status: fail, kind: value, severity: ordinary, wrong: 199, digest: "27d8ccbdf212340d", reason: ""}
    - {case: "generated/Sum/float32/2x67x3x5,67x1x1", status: pass, reason: ""}
    - {case: "generated/Transpose/float32/2x3x2x4x3x2,perm=0_1_4_2_5_3", status: pass, reason: ""}
    - {case: "graphs/casts/after_rounding/rerun", status: unsupported, reason: ""}
    - {case: "ops/dequantize_packed/the_cached_sum_is_ignored", status: skip, reason: ""}
    - {case: "ops/gather_nd/batched", status: unsupported, reason: ""}
    - {case: "ops/gemm/transposed_b_without_bias", status: unsupported, reason: ""}
    - {case: "ops/log_softmax/rows_start_at_axis_before_13", status: unsupported, reason: ""}
    - {case: "ops/reduce_min/empty_set", status: skip, reason: ""}
    - {case: "ops/slice/backwards_to_the_beginning", status: unsupported, reason: ""}
    - {case: "ops/tf_idf_vectorizer/weights_are_in_the_pools_order", status: skip, reason: ""}
