format: 1
op: And
cases:
  - name: truth_table
    inputs:
      - {dtype: bool, data: [false, false, true, true]}
      - {dtype: bool, data: [false, true, false, true]}
    outputs:
      - {dtype: bool, data: [false, false, false, true]}
  - name: scalar
    inputs:
      - {dtype: bool, data: true}
      - {dtype: bool, data: [false, true]}
    outputs:
      - {dtype: bool, data: [false, true]}
