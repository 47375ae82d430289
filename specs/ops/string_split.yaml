format: 1
op: StringSplit
cases:
  - name: delimiters_enclose_empty_strings
    attrs: {delimiter: "/"}
    inputs:
      - {dtype: string, data: ["/a//b", "c"]}
    outputs:
      - {dtype: string, data: [["", "a", "", "b"], ["c", "", "", ""]]}
      - {dtype: int64, data: [4, 1]}
  - name: the_rest_stays_whole
    attrs: {maxsplit: 1}
    inputs:
      - {dtype: string, data: ["  a   b  c"]}
    outputs:
      - {dtype: string, data: [["a", "b  c"]]}
      - {dtype: int64, data: [2]}
  - name: a_tab_is_whitespace
    inputs:
      - {dtype: string, data: ["a\tb"]}
    outputs:
      - {dtype: string, data: [["a", "b"]]}
      - {dtype: int64, data: [2]}
