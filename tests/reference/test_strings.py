"""What the string operators leave open, and where RE2 reads a pattern otherwise than Python."""

import numpy as np
import pytest

from opconform import Case, Tensor
from opconform.reference import Invalid, NoReference, Undefined, evaluate


def judged(op, texts, **attrs):
    """Each output as a list, with None where it is not judged."""
    x = np.array(texts, object) if isinstance(texts, list) else texts
    outputs = evaluate(Case(id="t", op=op, opset=20, inputs=(Tensor.of(x),), attrs=attrs))
    return [np.where(each.judged, each.want.astype(object), None).tolist() for each in outputs]


@pytest.mark.parametrize(
    ("pattern", "matching", "others"),
    [
        (r"\s", [" ", "\f"], ["\v", "\x1c", "\u00a0"]),
        ("[[:space:]]", ["\v"], ["s", ":", "s]"]),
        (r"\w\b.", ["aé"], ["ab", "é-"]),
        (r"\B", [""], ["a"]),
        (r"a$\n?", ["a"], ["a\n"]),
        (r"(?m)a$\n^", ["a\n"], ["a"]),
        ("a(?i)b|c", ["aB", "C"], ["Ab"]),
        ("(a(?i)b)c", ["aBc"], ["abC"]),
        ("(?i)[[:^upper:]]", ["1", "é"], ["a", "A"]),
        ("[]a-]", ["]", "a", "-"], ["b", "^"]),
        (r"[^\D1]", ["2"], ["1", "a"]),
        (r"\Qa|\E+", ["a||"], ["a", "a|a|"]),
        (r"\x{1F600}\101\0", ["😀A\0"], ["😀A0"]),
        ("(ab){2,3}", ["abab", "ababab"], ["ab", "abababab"]),
        ("(a|){2,}b{0}", ["", "aaa"], ["b"]),
        # Backtracking would take 2**200 steps.
        ("(a*)*b", ["a" * 200 + "b"], ["a" * 200]),
    ],
)
def test_a_pattern_has_re2s_meaning(pattern, matching, others):
    (found,) = judged("RegexFullMatch", matching + others, pattern=pattern)
    assert found == [True] * len(matching) + [False] * len(others)


@pytest.mark.parametrize(
    "pattern", ["a)", "(a", "[a", "a\\", "a**", "a++", "|*", "a{1001}", "a{2,1}", "[b-a]", "(?<!a)"]
)
def test_a_pattern_that_re2_refuses_is_invalid(pattern):
    with pytest.raises(Invalid):
        judged("RegexFullMatch", ["a"], pattern=pattern)


@pytest.mark.parametrize(
    "pattern", [r"\pL", r"\C", "(?i)é", "a{,2}", "(?<n>a)", "(a{40}){40}", "(" * 999 + ")" * 999]
)
def test_other_syntax_has_no_reference(pattern):
    with pytest.raises(NoReference):
        judged("RegexFullMatch", ["a"], pattern=pattern)


def test_a_letter_that_folds_into_ascii_is_not_judged_where_case_is_ignored():
    texts = ["K", "\N{KELVIN SIGN}"]
    assert judged("RegexFullMatch", texts, pattern="(?i)k") == [[True, None]]
    assert judged("RegexFullMatch", texts, pattern="k") == [[False, False]]


def test_splitting_leaves_open_an_empty_strings_count_and_the_last_whitespace():
    parts, counts = judged("StringSplit", ["a b c ", " "], maxsplit=1)
    assert (parts, counts) == ([["a", None], ["", ""]], [2, None])
    parts, counts = judged("StringSplit", ["a,\u00a0 ", ""], delimiter=",")
    assert (parts, counts) == ([["a", "\u00a0 "], ["", ""]], [2, None])


def test_only_case_changes_that_every_locale_agrees_on_are_judged():
    texts, upper = ["ab日", "straße", "it"], {"case_change_action": "UPPER"}
    assert judged("StringNormalizer", texts, **upper) == [["AB日", None, "IT"]]
    assert judged("StringNormalizer", texts, **upper, locale="tr_TR") == [["AB日", None, None]]
    assert judged("StringNormalizer", ["École", "été"], stopwords=["ÉCOLE"]) == [["été"]]


@pytest.mark.parametrize(
    ("op", "texts", "attrs"),
    [
        ("RegexFullMatch", ["a"], {}),
        ("StringSplit", ["a\u00a0b"], {}),
        ("StringSplit", ["a\x1cb"], {}),
        ("StringSplit", [""], {"delimiter": ","}),
        ("StringSplit", ["a b"], {"maxsplit": -1}),
        ("StringNormalizer", [], {}),
        ("StringNormalizer", ["É"], {"stopwords": ["é"]}),
        ("StringNormalizer", ["SS"], {"stopwords": ["ß"]}),
        ("StringNormalizer", ["IT"], {"stopwords": ["it"], "locale": "tr_TR"}),
    ],
)
def test_a_result_that_is_left_open_as_a_whole_is_undefined(op, texts, attrs):
    with pytest.raises(Undefined):
        judged(op, texts, **attrs)


def test_only_a_coordinate_of_exactly_one_n_gram_is_judged():
    attrs = {"min_gram_length": 1, "max_gram_length": 1, "max_skip_count": 0, "mode": "TF"}
    pool = {"pool_strings": ["a", "b", "c"], "ngram_counts": [0], "ngram_indexes": [2, 0, 0]}
    assert judged("TfIdfVectorizer", ["a", "b", "a"], **attrs, **pool) == [[None, None, 2]]


def test_a_weight_may_be_added_once_for_each_find():
    attrs = {"min_gram_length": 1, "max_gram_length": 1, "max_skip_count": 0, "mode": "TFIDF"}
    attrs |= {"pool_int64s": [1], "ngram_counts": [0], "ngram_indexes": [0], "weights": [0.1]}
    x = Tensor.of(np.ones(1000, np.int64))
    (expected,) = evaluate(Case(id="t", op="TfIdfVectorizer", opset=9, inputs=(x,), attrs=attrs))
    added_up = np.cumsum(np.full(1000, 0.1, np.float32))[-1]
    assert 1e-4 < abs(added_up - expected.want[0]) <= expected.allowed[0] < 0.1
