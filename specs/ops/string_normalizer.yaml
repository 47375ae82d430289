format: 1
op: StringNormalizer
cases:
  - name: stop_words_go_before_the_case_changes
    attrs: {stopwords: ["of"], is_case_sensitive: 1, case_change_action: LOWER}
    inputs:
      - {dtype: string, data: ["Of", "of", "Mice"]}
    outputs:
      - {dtype: string, data: ["of", "mice"]}
  - name: stop_words_match_in_any_case
    attrs: {stopwords: ["of"]}
    inputs:
      - {dtype: string, data: [["OF", "Men", "of"]]}
    outputs:
      - {dtype: string, data: [["Men"]]}
  - name: one_empty_string_is_left
    attrs: {stopwords: ["of"], is_case_sensitive: 1}
    inputs:
      - {dtype: string, data: [["of", "of"]]}
    outputs:
      - {dtype: string, data: [[""]]}
