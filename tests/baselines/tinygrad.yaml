# What opconform expects not to pass. `case` takes * and ?; updates keep each `reason`.
format: 1
backends:
  "tinygrad":
    - {case: "generated/Attention/float32/broadcast,mask=float,mask_rank=keys,heads=4x2", status: fail, kind: value, severity: ordinary, wrong: 72, digest: "55bf208001a0010d", reason: ""}
    - {case: "generated/CausalConvWithState/float32/mamba,1x1536x48,bias-past,k=4,activation=silu", status: unsupported, reason: ""}
    - {case: "generated/DequantizeLinear/float32/6x7x8,scale=6x7x1,stored=uint8,axis=-1,block_size=32", status: error, severity: ordinary, digest: "52b4195814a0c028", message: "IndexError: shape mismatch: objects cannot be broadcast to a single shape ((6, 7, 8), (6, 7, 32))", reason: ""}
    - {case: "generated/GRU/float16/3x2x4x5,clip=0.5,linear_before_reset=1", status: unsupported, reason: ""}
    - {case: "generated/Gemm/float32/batched,2x3x5x5,transA=1", status: unsupported, reason: ""}
    - {case: "generated/Greater/float32/2x0x3", status: skip, reason: ""}
    - {case: "generated/LogCumSumExp/float32/rows,2x1025,axis=-1", status: unsupported, reason: ""}
    - {case: "generated/NonMaxSuppression/float32/crowd,2x3x24,limit=1000,iou=1,score=0.4,center_point_box=1", status: unsupported, reason: ""}
    - {case: "generated/QuantizeLinear/float32/6x7x8,scale=1x7x8,stored=uint8,axis=0,block_size=32", status: error, severity: ordinary, digest: "45117852b8893b3e", message: "IndexError: shape mismatch: objects cannot be broadcast to a single shape ((6, 7, 8), (32, 7, 8))", reason: ""}
    - {case: "generated/Resize/float16/attributes,2x2x5x8,scales,1_1_2_0.5,transform=asymmetric,mode=linear,antialias=1", status: unsupported, reason: ""}
    - {case: "generated/Resize/float16/negative-axis,2x2x5x8,sizes,10_12,mode=linear,axes=-1_-2,policy=not_larger", status: error, severity: ordinary, digest: "27d8ccbdf212340d", message: "RuntimeError: order is not a valid permutation, getting (0, 1, 2, 3, 3, 2)", reason: ""}
    - {case: "generated/Resize/float32/negative-axis,2x2x5x8,sizes,10_12,mode=cubic,axes=-1_-2,policy=not_smaller", status: error, severity: ordinary, digest: "69d8c95f6cf06d96", message: "RuntimeError: order is not a valid permutation, getting (0, 1, 2, 3, 3, 2)", reason: ""}
    - {case: "generated/RoiAlign/float16/inside,2x3x9x12,shift_mode=output_half_pixel,output_height=3,output_width=2,sampling_ratio=2,spatial_scale=2", status: unsupported, reason: ""}
    - {case: "generated/SpaceToDepth/float32/1x3x96x96,blocksize=2,mode=CRD", status: unsupported, reason: ""}
    - {case: "ops/asinh/limits", status: fail, kind: value, severity: special, wrong: 1, digest: "979727b21ee2ead8", reason: ""}
    - {case: "ops/batch_normalization/training_uses_population_variance", status: error, severity: ordinary, digest: "caf6f501bc350e0a", message: "IndexError: dim=2 out of range [-2, 1]", reason: ""}
    - {case: "ops/bit_cast/float_bits", status: unsupported, reason: ""}
    - {case: "ops/constant/one_float_is_a_scalar", status: skip, reason: ""}
    - {case: "ops/deformconv/offsets_are_rows_then_columns", status: unsupported, reason: ""}
    - {case: "ops/groupedmatmul/transposed_with_each_groups_bias", status: unsupported, reason: ""}
    - {case: "ops/log_cum_sum_exp/equal_terms", status: unsupported, reason: ""}
    - {case: "ops/log_softmax/rows_start_at_axis_before_13", status: fail, kind: value, severity: ordinary, wrong: 4, digest: "886c54a2bfeba189", reason: ""}
    - {case: "ops/quantize_linear/short_last_block", status: error, severity: ordinary, digest: "f1f15921e922c199", message: "IndexError: shape mismatch: objects cannot be broadcast to a single shape ((1, 3), (1, 4))", reason: ""}
    - {case: "ops/reshape/allowzero", status: skip, reason: ""}
    - {case: "ops/softmax/rows_start_at_axis_before_13", status: fail, kind: value, severity: ordinary, wrong: 4, digest: "b0022df60dbfe02e", reason: ""}
