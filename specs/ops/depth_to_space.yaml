format: 1
op: DepthToSpace
cases:
  - name: dcr_by_default
    attrs: {blocksize: 2}
    inputs:
      - {dtype: float32, shape: [1, 8, 1, 1], data: [0, 1, 2, 3, 4, 5, 6, 7]}
    outputs:
      - {dtype: float32, shape: [1, 2, 2, 2], data: [0, 2, 4, 6, 1, 3, 5, 7]}
  - name: crd
    attrs: {blocksize: 2, mode: CRD}
    inputs:
      - {dtype: float32, shape: [1, 8, 1, 1], data: [0, 1, 2, 3, 4, 5, 6, 7]}
    outputs:
      - {dtype: float32, shape: [1, 2, 2, 2], data: [0, 1, 2, 3, 4, 5, 6, 7]}
