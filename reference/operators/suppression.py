"""NonMaxSuppression."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import product
from math import inf

import numpy as np

from opconform.model.dtypes import Array
from opconform.reference.errors import NoReference, require
from opconform.reference.expected import Expected, exact
from opconform.reference.real import Real, joined, real
from opconform.reference.recipes.draft import Draft, Fill, Tag, words
from opconform.reference.recipes.fills import literal
from opconform.reference.recipes.randomness import Random
from opconform.reference.registry import operator, recipe
from opconform.reference.shapes import only_element, require_rank, require_shape


def _greater(a: Real, b: Real) -> Real:
    return joined(lambda pair: np.maximum(*pair), [a, b])


def _area(low: Real, high: Real) -> Real:
    sides = (high - low).clip(0, inf)
    return sides[..., 0] * sides[..., 1]


@dataclass(frozen=True)
class _Boxes:
    """Those of one image, each by its least and its greatest corner."""

    low: Real
    high: Real
    area: Real  # undefined for a box that has none
    threshold: Real

    @classmethod
    def of(cls, boxes: Array, is_centred: bool, threshold: Real) -> "_Boxes":
        first, second = real(boxes[:, :2]), real(boxes[:, 2:])
        if is_centred:
            low, high = first - second * 0.5, first + second * 0.5
        else:
            low, high = -_greater(-first, -second), _greater(first, second)
        area = _area(low, high)
        is_proper = np.isfinite(area.value) & (area.value > area.error)
        return cls(low, high, area.undefined_where(~is_proper), threshold)

    def compared_with(self, box: int) -> tuple[Array, Array]:
        """Which boxes it surely suppresses, and which it surely spares."""
        shared = _area(_greater(self.low, self.low[box]), -_greater(-self.high, -self.high[box]))
        overlap = shared / (self.area + self.area[box] - shared)
        excess, doubt = overlap.value - self.threshold.value, overlap.error + self.threshold.error
        return excess > doubt, excess < -doubt

    def identical_to(self, box: int) -> Array:
        corners = np.hstack([self.low.value, self.high.value])
        return np.asarray((corners == corners[box]).all(1))


def _flushed(scores: Real) -> Array:
    """A comparison may take subnormal numbers for zero."""
    return np.where(np.abs(scores.value) < scores.format.tiny, 0.0, scores.value)


def _selected(
    boxes: _Boxes, scores: Array, limit: int, least_score: Real | None
) -> Iterator[tuple[int, bool]]:
    """Each box chosen for one class, and whether a tie lets another stand in its place.

    Any other doubt could change how many are chosen, so it leaves no reference.
    """
    ranks = _flushed(real(scores))
    remaining, at_threshold, in_doubt = (np.full(len(ranks), each) for each in (True, False, False))
    if np.isnan(ranks).any() or (least_score and np.isnan(least_score.value)):
        raise NoReference("the order of NaN among scores is left open")
    if least_score:
        least = _flushed(least_score)
        at_threshold = (ranks == least) | (np.abs(ranks - least) <= least_score.error)
        remaining = (ranks > least) | at_threshold
    tied_rank = None
    for room in range(limit, 0, -1):
        if not remaining.any():
            return
        best = remaining & (ranks == ranks[remaining].max())
        if (best & at_threshold).any():
            raise NoReference("whether a score equal to score_threshold is kept is disputed")
        if (best & in_doubt).any():
            raise NoReference(
                "an overlap within rounding of iou_threshold is left open, as is any with a box "
                "that has no finite area"
            )
        box = int(best.argmax())
        tied_rank = ranks[box] if best.sum() > 1 else tied_rank
        yield box, bool(ranks[box] == tied_rank)
        suppressed, spared = boxes.compared_with(box)
        remaining[box] = False
        if room > 1 and (best & remaining & ~spared & ~boxes.identical_to(box)).any():
            raise NoReference("which of two overlapping boxes of equal score is kept is left open")
        remaining &= ~suppressed
        in_doubt |= ~spared


@operator("NonMaxSuppression", since=10)
def non_max_suppression(
    boxes: Array,
    scores: Array,
    max_output_boxes_per_class: Array | None = None,
    iou_threshold: Array | None = None,
    score_threshold: Array | None = None,
    *,
    center_point_box: int = 0,
) -> Expected:
    require_rank(scores, 3, "scores")
    require_shape(boxes, (len(scores), scores.shape[2], 4), "boxes")
    require(center_point_box in (0, 1), "center_point_box must be 0 or 1")
    # The text asks for scalars, but most of ONNX's own tests give vectors of one.
    limit, most_overlap, least_score = 0, real(0.0, "float32"), None
    if max_output_boxes_per_class is not None:
        limit = int(only_element(max_output_boxes_per_class, "max_output_boxes_per_class"))
    if iou_threshold is not None:
        most_overlap = real(only_element(iou_threshold, "iou_threshold"))
    if score_threshold is not None:
        least_score = real(only_element(score_threshold, "score_threshold"))
    require(0 <= most_overlap.value <= 1, "iou_threshold must lie in [0, 1]")
    if limit < 0:
        raise NoReference("a negative max_output_boxes_per_class is left open")
    rows, ties = [], []
    for batch in range(len(scores) if limit and scores.size else 0):
        candidates = _Boxes.of(boxes[batch], bool(center_point_box), most_overlap)
        for label, own_scores in enumerate(scores[batch]):
            for box, is_tied in _selected(candidates, own_scores, limit, least_score):
                rows.append((batch, label, box))
                ties.append((False, False, is_tied))
    return exact(np.array(rows, np.int64).reshape(-1, 3), undefined=np.reshape(ties, (-1, 3)))


def _crowd(batches: int, count: int, *, is_centred: bool = False, field: float = 24) -> Fill:
    """Boxes of 8 to 16 a side, whose centres lie in a square of side `field` around the origin."""

    def draw(random: Random) -> Array:
        centres = random.uniform((batches, count, 2), -field / 2, field / 2)
        sides = random.uniform((batches, count, 2), 8, 16)
        pairs = [centres, sides] if is_centred else [centres - sides / 2, centres + sides / 2]
        return np.concatenate(pairs, -1)

    return Fill("float32", (batches, count, 4), draw)


def _distinct_scores(batches: int, classes: int, count: int) -> Fill:
    """In (0, 1), and none of them a round number that a threshold might equal."""

    def draw(random: Random) -> Array:
        places = [random.permutation(count) for _ in range(batches * classes)]
        return np.asarray((np.reshape(places, (batches, classes, count)) + 0.37) / max(count, 1))

    return Fill("float32", (batches, classes, count), draw)


def _suppression(
    name: str,
    tag: Tag,
    boxes: Fill,
    scores: Fill,
    *,
    limit: int | None = 1000,
    iou: float | None = 0.3,
    score: float | None = None,
    is_centred: bool = False,
) -> Draft:
    stated = (("int64", limit), ("float32", iou), ("float32", score))
    limits = (None if value is None else literal(dtype, [value]) for dtype, value in stated)
    inputs = [boxes, scores, *limits]
    while inputs[-1] is None:
        inputs.pop()
    attrs = {"center_point_box": 1} if is_centred else {}
    name = words(name, scores.shape, limit=limit, iou=iou, score=score, **attrs)
    return Draft("float32", name, inputs, attrs, tags=[tag], gives=["int64"])


@recipe("NonMaxSuppression")
def thresholds_and_shapes(_: str) -> Iterator[Draft]:
    for is_centred, shape in product((False, True), ((1, 1, 24), (2, 3, 24))):
        crowd = _crowd(shape[0], 24, is_centred=is_centred), _distinct_scores(*shape)
        for limit, iou, score in (
            (1000, 0.3, None),
            (4, 0.3, None),
            (1, 0.3, None),
            (1000, 0.05, 0.4),
            (1000, 0.5, 0.4),
            (1000, 1.0, 0.4),
        ):
            yield _suppression(
                "crowd",
                "attributes",
                *crowd,
                limit=limit,
                iou=iou,
                score=score,
                is_centred=is_centred,
            )
    for count in (1, 3, 8, 17, 33, 65, 129, 257):
        yield _suppression("crowd", "boundary", _crowd(1, count), _distinct_scores(1, 1, count))
    detections = _crowd(1, 2100, field=160), _distinct_scores(1, 4, 2100)
    yield _suppression("detector", "model-size", *detections, limit=100, iou=0.45, score=0.25)
    for batches, classes, count in ((0, 2, 5), (2, 0, 5), (1, 1, 0)):
        nothing = _crowd(batches, count), _distinct_scores(batches, classes, count)
        yield _suppression("nothing", "empty", *nothing)


@recipe("NonMaxSuppression")
def forms_of_the_limits(_: str) -> Iterator[Draft]:
    boxes, scores = _crowd(1, 12), _distinct_scores(1, 1, 12)
    yield _suppression("no-limit", "defaults", boxes, scores, limit=None, iou=None)
    yield _suppression("none-wanted", "boundary", boxes, scores, limit=0)
    yield _suppression("none-good-enough", "boundary", boxes, scores, score=2.0)
    # All of these overlap, since an overlap of 0 would equal the default threshold.
    pile = _crowd(1, 12, field=6)
    yield _suppression("pile", "defaults", pile, scores, iou=None)
    yield _suppression("pile", "optional", pile, scores, iou=None, score=0.4)
    for limit in (2**31 - 1, 2**31, 2**32, 2**63 - 1):
        yield _suppression("unlimited", "integer-limits", boxes, scores, limit=limit)
    plain = _suppression("", "basic", boxes, scores, limit=5, score=0.2)
    scalars = [literal("int64", 5), literal("float32", 0.3), literal("float32", 0.2)]
    fed = [each and each.as_const(False) for each in plain.inputs]
    yield replace(plain, name="scalar-limits", inputs=[boxes, scores, *scalars])
    yield replace(plain, name="fed-limits", inputs=fed, tags=["const"])
    anchors = [boxes.as_const(), *plain.inputs[1:]]
    yield replace(plain, name="const-boxes", inputs=anchors, tags=["const"])
    yield replace(plain, name="opset=10", opset=10)


def _other_diagonals(boxes: Array) -> Array:
    """The boxes in turn give their corners in each of the four orders."""
    orders = np.array([[0, 1, 2, 3], [2, 1, 0, 3], [0, 3, 2, 1], [2, 3, 0, 1]])
    return np.take_along_axis(boxes, orders[None, np.arange(boxes.shape[1]) % 4], -1)


@recipe("NonMaxSuppression")
def boxes_and_scores(_: str) -> Iterator[Draft]:
    boxes, scores = _crowd(1, 24), _distinct_scores(1, 1, 24)
    yield _suppression("any-diagonal", "basic", boxes.then(_other_diagonals), scores)
    yield _suppression("normalised", "basic", boxes.then(lambda at: at / 40 + 0.5), scores)
    yield _suppression("far-off", "large", boxes.then(lambda at: at + 2.0**20), scores)
    yield _suppression("huge", "large", boxes.then(lambda at: at * 2.0**40), scores)
    yield _suppression("specks", "tiny", boxes.then(lambda at: at * 2.0**-20), scores)
    logits = scores.then(lambda values: values * 8 - 9)
    yield _suppression("logits", "all-negative", boxes, logits)
    yield _suppression("logits", "all-negative", boxes, logits, score=-5.0)
    yield _suppression("close-scores", "tiny", boxes, scores.then(lambda at: 0.5 + at * 2.0**-16))
    certain = scores.then(lambda values: np.where(values == values.max(), inf, values))
    yield _suppression("certain", "inf", boxes, certain)
    yield _suppression("any-score", "inf", boxes, scores, score=-inf)
    twice = boxes.then(lambda at: np.concatenate([at[:, :12]] * 2, 1))
    yield _suppression("each-box-twice", "ties", twice, scores)
    # The middle box goes, so it must not take the last one with it.
    chain = literal("float32", [[[0, 0, 4, 4], [0, 2, 4, 6], [0, 4, 4, 8]]])
    yield _suppression("chain", "basic", chain, literal("float32", [[[0.9, 0.8, 0.7]]]))
