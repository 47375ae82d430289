format: 1
op: TfIdfVectorizer
# The pool holds 5, 6 and the pair (5, 6).
attrs:
  {pool_int64s: [5, 6, 5, 6], ngram_counts: [0, 2], min_gram_length: 1, max_gram_length: 2}
cases:
  # The pairs are at places (1, 2), (0, 2) and (1, 3).
  - name: skips_add_pairs_but_no_single_tokens
    attrs: {mode: TF, max_skip_count: 1, ngram_indexes: [0, 1, 2]}
    inputs:
      - {dtype: int64, data: [5, 5, 6, 6]}
    outputs:
      - {dtype: float32, data: [2, 2, 3]}
  - name: no_pair_spans_two_rows
    attrs: {mode: IDF, max_skip_count: 0, ngram_indexes: [0, 1, 2], weights: [0.5, 2, 4]}
    inputs:
      - {dtype: int32, data: [[5, 5], [6, 9]]}
    outputs:
      - {dtype: float32, data: [[0.5, 0, 0], [0, 2, 0]]}
  # The counts 3, 1 and 1 are scaled to 1.5, 2 and 4, and then go to coordinates 2, 0 and 1.
  - name: weights_are_in_the_pools_order
    attrs: {mode: TFIDF, max_skip_count: 0, ngram_indexes: [2, 0, 1], weights: [0.5, 2, 4]}
    inputs:
      - {dtype: int64, data: [5, 5, 6, 5]}
    outputs:
      - {dtype: float32, data: [2, 4, 1.5]}
