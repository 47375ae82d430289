format: 1
op: MelWeightMatrix
opset: 17
cases:
  # 1 + f / 700 runs from 1 to 16, and doubles at each of four steps: 0, 700, 2100 and 4900 Hz.
  # Times 19 / 21000, those fall in the rows 0, 0, 1 and 4.
  - name: two_triangles
    inputs:
      - {dtype: int64, data: 2}
      - {dtype: int64, data: 18}
      - {dtype: int64, data: 21000}
      - {dtype: float32, data: 0}
      - {dtype: float32, data: 10500}
    outputs:
      - dtype: float32
        data: [[1, 0], [0, 1], [0, 0.6666667], [0, 0.33333334], [0, 0], [0, 0], [0, 0], [0, 0], [0, 0], [0, 0]]
  # From 2 to 16 in three steps: 700, 2100 and 4900 Hz. Times 23 / 21000, the rows 0, 2 and 5.
  - name: one_triangle_in_float64
    attrs: {output_datatype: 11}
    inputs:
      - {dtype: int32, data: 1}
      - {dtype: int32, data: 22}
      - {dtype: int32, data: 21000}
      - {dtype: float32, data: 700}
      - {dtype: float32, data: 10500}
    outputs:
      - dtype: float64
        shape: [12, 1]
        data: [0, 0.5, 1, 0.6666666666666666, 0.3333333333333333, 0, 0, 0, 0, 0, 0, 0]
