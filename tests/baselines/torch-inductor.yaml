# What opconform expects not to pass. `case` takes * and ?; updates keep each `reason`.
format: 1
backends:
  "torch:compile=inductor":
    - {case: "generated/Conv/float32/attributes,2x4x8x11,8x4x2x3,dilations=1_2,pads=1_0_1_2,strides=2_3", status: unsupported, reason: ""}
    - {case: "ops/tf_idf_vectorizer/weights_are_in_the_pools_order", status: skip, reason: ""}
