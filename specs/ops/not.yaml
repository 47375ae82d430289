format: 1
op: Not
cases:
  - name: truth_table
    inputs:
      - {dtype: bool, data: [false, true]}
    outputs:
      - {dtype: bool, data: [true, false]}
  - name: scalar
    inputs:
      - {dtype: bool, data: true}
    outputs:
      - {dtype: bool, data: false}
