format: 1
op: Or
cases:
  - name: truth_table
    inputs:
      - {dtype: bool, data: [false, false, true, true]}
      - {dtype: bool, data: [false, true, false, true]}
    outputs:
      - {dtype: bool, data: [false, true, true, true]}
  - name: scalar
    inputs:
      - {dtype: bool, data: true}
      - {dtype: bool, data: [false, true]}
    outputs:
      - {dtype: bool, data: [true, true]}
