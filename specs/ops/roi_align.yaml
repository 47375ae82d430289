format: 1
op: RoiAlign
opset: 16
cases:
  # Each pixel holds 10 y + x, so a bin's average is the same of its centre.
  - name: shifts_by_half_a_pixel
    attrs: {output_width: 2, sampling_ratio: 2}
    inputs:
      - &ramp
        dtype: float32
        data: [[[[0, 1, 2, 3, 4], [10, 11, 12, 13, 14], [20, 21, 22, 23, 24], [30, 31, 32, 33, 34]]]]
      - {dtype: float32, data: [[1, 1, 4, 3]]}
      - {dtype: int64, data: [0]}
    outputs:
      - {dtype: float32, data: [[[[16.25, 17.75]]]]}
  - name: output_half_pixel_does_not_shift
    attrs: {output_width: 2, sampling_ratio: 2, coordinate_transformation_mode: output_half_pixel}
    inputs:
      - *ramp
      - {dtype: float32, data: [[1, 1, 4, 3]]}
      - {dtype: int64, data: [0]}
    outputs:
      - {dtype: float32, data: [[[[21.75, 23.25]]]]}
  - name: opset_10_does_not_shift
    opset: 10
    attrs: {output_width: 2, sampling_ratio: 2}
    inputs:
      - *ramp
      - {dtype: float32, data: [[1, 1, 4, 3]]}
      - {dtype: int64, data: [0]}
    outputs:
      - {dtype: float32, data: [[[[21.75, 23.25]]]]}
  - name: scales_before_it_shifts
    attrs: {output_width: 2, sampling_ratio: 2, spatial_scale: 0.25}
    inputs:
      - *ramp
      - {dtype: float32, data: [[4, 4, 16, 12]]}
      - {dtype: int64, data: [0]}
    outputs:
      - {dtype: float32, data: [[[[16.25, 17.75]]]]}
  # Three samples, one on each pixel of the second image.
  - name: adaptive_samples
    inputs:
      - {dtype: float32, shape: [2, 1, 1, 3], data: [0, 0, 0, 1, 16, 4]}
      - {dtype: float32, data: [[0, 0, 3, 1]]}
      - {dtype: int64, data: [1]}
    outputs:
      - {dtype: float32, data: [[[[7]]]]}
