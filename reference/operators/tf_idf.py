"""TfIdfVectorizer, which counts n-grams: runs of n tokens."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import accumulate, pairwise, product
from typing import Any, TypeAlias

import numpy as np

from opconform.model.dtypes import Array, Shape
from opconform.reference.errors import Undefined, require, require_room
from opconform.reference.expected import Output, exact
from opconform.reference.real import real
from opconform.reference.recipes.draft import Draft, Tag, words
from opconform.reference.recipes.fills import choice
from opconform.reference.recipes.movement import given
from opconform.reference.registry import operator, recipe

Gram: TypeAlias = tuple[int | str, ...]
_MODES = ("TF", "IDF", "TFIDF")


def _grams(pool: Sequence[int | str], starts: Sequence[int]) -> list[Gram]:
    require(starts and starts[0] == 0, "ngram_counts must start with 0")
    grams: list[Gram] = []
    for length, (start, end) in enumerate(pairwise([*starts, len(pool)]), 1):
        fits = start <= end <= len(pool) and (end - start) % length == 0
        require(fits, f"ngram_counts doesn't mark out whole {length}-grams in the pool")
        grams += (tuple(pool[at : at + length]) for at in range(start, end, length))
    return grams


def _found(row: Sequence[int | str], lengths: set[int], most_skipped: int) -> Counter[Gram]:
    """The tokens of one n-gram are evenly spaced. A lone token counts once, whatever the skip."""
    return Counter(
        tuple(row[start : start + length * step : step])
        for length in lengths
        for step in range(1, 2 + (min(most_skipped, len(row)) if length > 1 else 0))
        for start in range(len(row) - (length - 1) * step)
    )


@operator("TfIdfVectorizer", since=9)
def tf_idf_vectorizer(
    x: Array,
    *,
    max_gram_length: int,
    max_skip_count: int,
    min_gram_length: int,
    mode: str,
    ngram_counts: Sequence[int],
    ngram_indexes: Sequence[int],
    pool_int64s: Sequence[int] | None = None,
    pool_strings: Sequence[str] | None = None,
    weights: Sequence[float] | None = None,
) -> Output:
    require(mode in _MODES, "mode must be TF, IDF or TFIDF")
    require(x.ndim in (1, 2), "the input must have rank 1 or 2")
    require((pool_int64s is None) != (pool_strings is None), "exactly one pool must be given")
    require((pool_strings is None) != (x.dtype == object), "the pool is not of the input's kind")
    grams = _grams(pool_int64s or pool_strings or (), ngram_counts)
    require(len(ngram_indexes) == len(grams), "ngram_indexes needs one entry for each n-gram")
    require(min(ngram_indexes, default=-1) >= 0, "ngram_indexes is empty, or has a negative entry")
    require(weights is None or len(weights) == len(grams), "weights needs one for each n-gram")
    if not 0 < min_gram_length <= max_gram_length or max_skip_count < 0:
        raise Undefined("no length of an n-gram, or no skip, is in the range that is given")
    if len(set(grams)) < len(grams):
        raise Undefined("an n-gram that is in the pool twice is left open")
    shape = (*x.shape[:-1], max(ngram_indexes) + 1)
    require_room((max(len(np.atleast_2d(x)), 1), shape[-1]))
    lengths = {len(gram) for gram in grams if min_gram_length <= len(gram) <= max_gram_length}
    counts, factors = np.zeros(shape, np.float32), np.ones(shape[-1], np.float32)
    for row, counted in zip(np.atleast_2d(x).tolist(), np.atleast_2d(counts), strict=True):
        found = _found(row, lengths, max_skip_count)
        counted[list(ngram_indexes)] = [found[gram] for gram in grams]
    if mode == "IDF":
        counts = np.minimum(counts, 1)
    # The text speaks only of a coordinate that belongs to one n-gram.
    undefined = np.bincount(ngram_indexes) != 1
    if mode == "TF" or weights is None:
        return exact(counts, undefined=undefined, signed_zeros=False)
    factors[list(ngram_indexes)] = weights
    scaled = real(counts) * real(factors)
    # A kernel may add the weight once for each find.
    scaled = scaled.widened(counts * scaled.format.sum_unit * np.abs(scaled.value))
    return scaled.undefined_where(undefined | (~np.isfinite(factors) & (counts == 0)))


_TOKENS: dict[str, Sequence[int | str]] = {
    "int32": (3, -7, 0, 12),
    "int64": (3, -7, 0, 12),
    "string": ("a", "A", "two words", "日本語"),
}
# By their tokens' places above. The last token is in none.
_POOL = ((0,), (1,), (2,), (0, 1), (1, 0), (2, 2), (1, 2), (0, 1, 2), (1, 1, 0), (2, 0, 0))
_SHUFFLED = (4, 9, 0, 7, 2, 1, 8, 3, 6, 5)


def _draft(
    dtype: str,
    tag: Tag,
    *labels: str,
    shape: Shape = (3, 67),
    mode: str = "TF",
    lengths: tuple[int, int] = (1, 3),
    skip: int = 0,
    weighted: bool = False,
    tokens: Sequence[int | str] = (),
    pool: Sequence[Sequence[int]] = _POOL,
    indexes: Sequence[int] = (),
) -> Draft:
    tokens = tokens or _TOKENS[dtype]
    sizes = (sum(len(gram) for gram in pool if len(gram) == length) for length in (1, 2))
    attrs: dict[str, Any] = given(
        mode=mode,
        min_gram_length=lengths[0],
        max_gram_length=lengths[1],
        max_skip_count=skip,
        ngram_counts=[0, *accumulate(sizes)],
        ngram_indexes=list(indexes or range(len(pool))),
        weights=[(at + 1) / 7 - 0.4 for at in range(len(pool))] if weighted else None,
    )
    kind = "pool_strings" if dtype == "string" else "pool_int64s"
    attrs[kind] = [tokens[at] for gram in pool for at in gram]
    name = words(*labels, shape, mode, *["weights"] * weighted, lengths=list(lengths), skip=skip)
    x = choice(dtype, shape, tokens)
    return Draft(dtype, name, [x], attrs, tags=[tag], gives=["float32"])


@recipe("TfIdfVectorizer")
def tf_idf_vectorizer_cases(_: str) -> Iterator[Draft]:
    for dtype in _TOKENS:
        yield _draft(dtype, "basic", shape=(67,))
        yield _draft(dtype, "attributes", "shuffled", indexes=_SHUFFLED, skip=1)
        for mode, weighted in product(_MODES, (False, True)):
            yield _draft(dtype, "attributes", mode=mode, weighted=weighted, shape=(5, 23))
    for lengths, skip in product(((1, 1), (1, 2), (2, 2), (2, 3), (3, 3), (1, 3)), (0, 1, 4)):
        yield _draft("int64", "attributes", lengths=lengths, skip=skip)
    for mode in _MODES[1:]:
        yield _draft("int64", "attributes", "shuffled", mode=mode, weighted=True, indexes=_SHUFFLED)
    yield _draft("int64", "attributes", "no-1-grams", pool=_POOL[3:])
    yield _draft("int64", "attributes", "no-2-grams", pool=_POOL[:3] + _POOL[7:])
    yield _draft("int64", "attributes", "gaps", indexes=range(1, 21, 2))
    yield _draft("string", "basic", "empty-token", tokens=("", " ", "a", "b"))
    shape: Shape
    for shape in ((9, 1), (9, 2), (1, 17), (131, 5)):
        yield _draft("int64", "boundary", shape=shape, skip=7)
    for shape in ((0,), (2, 0), (0, 5)):
        yield _draft("int64", "empty", shape=shape)
    yield _draft("int64", "long", shape=(4099,), mode="TFIDF", weighted=True, skip=2)
    yield _draft("int64", "integer-limits", "wide", tokens=(2**53, 2**53 + 1, 2**32 + 5, 5))
    yield _draft("int32", "integer-limits", "wide", tokens=(2**31 - 1, -(2**31), 2**24, 2**24 + 1))
    valid = replace(_draft("int64", "invalid"), expect_error=True)
    strings = _draft("string", "invalid").attrs
    yield replace(valid, name="both-pools", attrs={**strings, **valid.attrs})
    yield replace(valid, name="pool-of-strings", attrs=strings)
    yield replace(valid, name="unknown-mode", attrs={**valid.attrs, "mode": "BM25"})
    yield replace(valid, name="rank-3", inputs=[choice("int64", (2, 2, 5), _TOKENS["int64"])])
