"""Combines a case's goldens and tolerances with the reference's bounds."""

from collections.abc import Mapping
from dataclasses import dataclass, replace

import numpy as np

from opconform.definitions import definition_of
from opconform.judging.compare import compare, distance
from opconform.judging.undefined import RANDOM_DRAW, is_random, may_give_either_zero
from opconform.model.case import Case, Tensor, Tolerance
from opconform.model.dtypes import Array, float_info, is_complex, is_float, is_integer, spacing
from opconform.reference import Expected, Invalid, NoReference, TooLarge, Undefined, evaluate
from opconform.reference.formats import format_named

# For operators that the reference lacks: ONNX's own default, and room for cancellation.
_UNDERIVED = Tolerance(rtol=1e-3, atol=1e-7)
_UNDERIVED_ULPS_OF_LARGEST = 4
# In a float coarser than bfloat16, that much room would admit nearly anything.
_UNDERIVED_MOST_EPS = 2.0**-7


class Unjudgeable(Exception):
    """We can't say what the case must give."""


@dataclass(frozen=True)
class Expectation:
    outputs: tuple[Expected | None, ...]
    # The reference's own answer, or None where it lacks the operator.
    derived: tuple[Expected | None, ...] | None

    @property
    def unjudged(self) -> int:
        """How many elements any value would pass on."""
        return sum(int(np.count_nonzero(~each.judged)) for each in self.outputs if each)


def expect(
    case: Case, narrowing: Mapping[str, str] | None = None, *, strict: bool = False
) -> Expectation:
    """`narrowing` maps a dtype to the coarser format in which the device computes it.

    `strict` holds the backend to the case's written goldens even where the result is undefined.
    """
    strict = strict and not case.golden_from_reference
    declared = [tensor for tensor in case.outputs if tensor]
    try:
        derived = evaluate(case, narrowing)
    except (NoReference, Undefined) as lack:
        if is_random(case) and not strict:
            raise Unjudgeable(RANDOM_DRAW) from lack
        if isinstance(lack, Undefined) and not (strict and declared):
            raise Unjudgeable(str(lack)) from lack
        if not declared or any(tensor.data is None for tensor in declared):
            raise Unjudgeable(f"the case has no golden, and {lack}") from lack
        if narrowing and any(tensor.dtype in narrowing for tensor in case.tensors):
            raise Unjudgeable(f"no bound for this precision: {lack}") from lack
        return Expectation(tuple(each and _underived(case, each) for each in case.outputs), None)
    except TooLarge as size:
        raise Unjudgeable(f"too large: {size}") from size
    except Invalid as fault:
        what = "a definition" if case.graph else f"the definition of {case.op}"
        raise Unjudgeable(f"the input breaks {what}: {fault}") from fault
    definition = definition_of(case.op, case.domain)
    if not case.outputs and not definition.gives_more_than_required(case.opset, case.attrs):
        derived = derived[: definition.required_outputs(case.opset)]
    if case.activation:
        _require_one_number([each for each in derived if each])
    tensors = case.outputs or [each and Tensor(each.dtype, None) for each in derived]
    dtypes = {*case.dtypes, *(each.dtype for each in derived if each)}
    narrowed = not dtypes.isdisjoint(narrowing or ())
    with np.errstate(all="ignore"):
        outputs = [
            tensor and bound and _combined(case, tensor, bound, narrowed)
            for tensor, bound in zip(tensors, derived, strict=True)
        ]
    if strict:
        outputs = [
            tensor and each and _strictly(case, tensor, each, narrowing or {})
            for tensor, each in zip(tensors, outputs, strict=True)
        ]
    return Expectation(tuple(outputs), tuple(derived))


def _strictly(
    case: Case, tensor: Tensor, expected: Expected, narrowing: Mapping[str, str]
) -> Expected:
    """With no bound to derive, an undefined element is held as if the reference lacked it."""
    if tensor.data is None or expected.judged.all():
        return expected
    written = _underived(case, tensor).allowed
    if tensor.dtype in narrowing:
        rounding = Tolerance(
            rtol=_UNDERIVED_ULPS_OF_LARGEST * format_named(narrowing[tensor.dtype]).eps
        )
        written = np.maximum(written, _allowance(rounding, tensor.data, tensor.dtype))
    typical = expected.typical
    return replace(
        expected,
        allowed=np.where(expected.judged, expected.allowed, written),
        signed_zeros=expected.signed_zeros and not may_give_either_zero(case),
        typical=None if typical is None else np.where(expected.judged, typical, written),
    )


def _require_one_number(outputs: list[Expected]) -> None:
    if len(outputs) != 1 or not (is_float(outputs[0].dtype) or is_integer(outputs[0].dtype)):
        raise Unjudgeable("an activation needs a case with one output, of numbers")


def _allowance(tolerance: Tolerance, want: Array, dtype: str) -> Array:
    if not (is_float(dtype) or is_complex(dtype) or is_integer(dtype)):
        return np.zeros(want.shape)
    size = np.abs(want if is_complex(dtype) else want.astype(np.float64)).astype(np.float64)
    allowed = tolerance.atol + tolerance.rtol * size
    if is_float(dtype):
        allowed = np.maximum(allowed, tolerance.ulp * spacing(size, dtype))
    elif is_integer(dtype):
        allowed = np.maximum(allowed, tolerance.steps)
    return np.where(np.isfinite(size), allowed, 0.0)


def _authors(case: Case, tensor: Tensor, expected: Expected) -> Expected | None:
    """The author's tolerance replaces every other, but makes nothing undefined defined."""
    tolerance = tensor.tolerance or case.tolerance
    if tolerance is None:
        return None
    allowed = _allowance(tolerance, expected.want, tensor.dtype)
    if tensor.tolerance is None and is_integer(tensor.dtype) and _has_float_output(case):
        # A case's rtol is meant for its floats, not for the indices beside them.
        allowed = np.full(expected.want.shape, float(tolerance.steps))
    signed_zeros = tolerance.exact and not may_give_either_zero(case)
    return Expected(expected.want, np.where(expected.judged, allowed, np.inf), signed_zeros)


def _has_float_output(case: Case) -> bool:
    return any(is_float(tensor.dtype) for tensor in case.outputs if tensor)


def _sources(case: Case, tensor: Tensor, want: Array) -> Array | float:
    """Another project's tolerance never loosens plain integers."""
    tolerance = case.source.tolerance if case.source else None
    if tolerance is None or (is_integer(tensor.dtype) and not tensor.quant):
        return 0.0
    return _allowance(tolerance, want, tensor.dtype)


def _combined(case: Case, tensor: Tensor, bound: Expected, narrowed: bool) -> Expected:
    golden = tensor.data
    if golden is None:
        if tensor.dtype != bound.dtype or tensor.shape not in (None, bound.want.shape):
            raise Unjudgeable(
                f"the case declares an output of another dtype or shape than {case.op} gives, "
                f"which is {bound.dtype}{list(bound.want.shape)}"
            )
        golden = bound.want
    elif tensor.dtype != bound.dtype or golden.shape != bound.want.shape:
        return _underived(case, tensor)
    if not narrowed and (authors := _authors(case, tensor, replace(bound, want=golden))):
        return authors
    if tensor.data is None and case.source is None:
        return bound
    sources = _sources(case, tensor, golden)
    # A golden that is right within its own rounding must not use up the kernel's allowance.
    offset = distance(golden, bound.want, tensor.dtype)
    is_right = offset <= np.maximum(bound.allowed, sources)

    def around_golden(errors: Array) -> Array:
        errors = errors + np.where(is_right & bound.judged, offset, 0.0)
        return np.asarray(errors if narrowed else np.maximum(errors, sources))

    if bound.unrounded is not None and (offset > 0).any():
        # A golden that itself leans one way would make a kernel that rounds well seem to lean.
        loose = replace(bound, allowed=np.full(golden.shape, np.inf))
        bound = replace(bound, unrounded=None) if compare(golden, loose).bias else bound
    typical = None if bound.typical is None else around_golden(bound.typical)
    return replace(bound, want=golden, allowed=around_golden(bound.allowed), typical=typical)


def _underived(case: Case, tensor: Tensor) -> Expected:
    golden = tensor.values
    exact = Expected(golden, np.zeros(golden.shape))
    with np.errstate(all="ignore"):
        if authors := _authors(case, tensor, exact):
            return authors
        allowed = exact.allowed + _sources(case, tensor, golden)
        if tensor.quant:
            allowed = np.maximum(allowed, 1.0)
        elif is_float(tensor.dtype):
            size = np.abs(golden.astype(np.float64))
            eps = min(float(float_info(tensor.dtype).eps), _UNDERIVED_MOST_EPS)
            noise = eps * size[np.isfinite(size)].max(initial=0)
            floor = np.where(np.isfinite(size), _UNDERIVED_ULPS_OF_LARGEST * noise, 0.0)
            if case.source is None or case.source.tolerance is None:
                allowed = _allowance(_UNDERIVED, golden, tensor.dtype)
            allowed = np.maximum(allowed, floor)
        elif is_complex(tensor.dtype):
            allowed = np.maximum(allowed, _allowance(_UNDERIVED, golden, tensor.dtype))
    return replace(exact, allowed=np.asarray(allowed))
