format: 1
op: StringConcat
cases:
  - name: both_sides_broadcast
    inputs:
      - {dtype: string, data: [["sun"], ["é "]]}
      - {dtype: string, data: ["rise", "", "日"]}
    outputs:
      - {dtype: string, data: [["sunrise", "sun", "sun日"], ["é rise", "é ", "é 日"]]}
  - name: digits_are_not_added
    inputs:
      - {dtype: string, data: "1"}
      - {dtype: string, data: "2"}
    outputs:
      - {dtype: string, data: "12"}
