format: 1
op: RegexFullMatch
cases:
  - name: the_whole_string_must_match
    attrs: {pattern: "go|gone"}
    inputs:
      - {dtype: string, data: ["go", "gone", "gon", "ago", "go\n"]}
    outputs:
      - {dtype: bool, data: [true, true, false, false, false]}
  # RE2's \d is [0-9].
  - name: digits_are_ascii
    attrs: {pattern: '\d+'}
    inputs:
      - {dtype: string, data: ["42", "٤٢"]}
    outputs:
      - {dtype: bool, data: [true, false]}
  - name: a_dot_is_a_character_and_no_byte
    attrs: {pattern: ".."}
    inputs:
      - {dtype: string, data: ["é", "é日"]}
    outputs:
      - {dtype: bool, data: [false, true]}
