"""The end of a plain script: got beside wanted, and the judge's rules as asserts.

Only the rules that bear on the case are written out.
"""

from collections.abc import Sequence

import numpy as np

from opconform.judging.compare import BIAS_LIMIT, relative_limit, telling_of_bias
from opconform.model.dtypes import Array, is_complex, is_float, is_integer
from opconform.model.result import Kind
from opconform.reference import Expected
from opconform.repro.plain.draft import Draft
from opconform.repro.plain.literals import indented, number_source

# How the message of the assert for each kind of failure starts.
ASSERTED: dict[Kind, str] = {
    "shape": "wrong shape",
    "dtype": "wrong dtype",
    "value": "wrong values",
    "precision": "wrong values",
    "accepted": "it took input that must be refused",
    "overwrite": "it changed",
}
REFUSED = "refused, as it should be"
_SHOWN = 8
_SAFE_TO_SQUARE = 1e100


def refusal(draft: Draft) -> list[str]:
    return [
        *draft.feeding,
        "# This input is invalid.",
        "try:",
        *map(indented, draft.loading + draft.calls),
        "except Exception as error:",
        f'    print("{REFUSED}:", repr(error))',
        "else:",
        f'    raise AssertionError("{ASSERTED["accepted"]}")',
    ]


def comparison(draft: Draft, wanted: Sequence[Expected]) -> list[str]:
    suffixes = [""] if len(wanted) == 1 else [str(at) for at in range(len(wanted))]
    lines = [
        f'assert len(outputs) == {len(wanted)}, f"{ASSERTED["shape"]}: {{len(outputs)}} outputs"',
        *(f"got{n} = np.asarray(outputs[{at}])" for at, n in enumerate(suffixes)),
    ]
    for n, each in zip(suffixes, wanted, strict=True):
        lines.append(f"want{n} = {draft.array(f'want{n}', _with_plain_nans(each))}")
    if any(is_float(each.dtype) for each in wanted):
        lines.append('np.set_printoptions(floatmode="unique")')
    # Every output's form comes before any values, as it does in the verdict.
    for n, each in zip(suffixes, wanted, strict=True):
        got, want = f"got{n}", f"want{n}"
        same = (
            f'{got}.dtype.kind in "OU"'
            if each.dtype == "string"
            else f"{got}.dtype == {want}.dtype"
        )
        lines += [
            f'print("got   ", repr({got}))',
            f'print("wanted", repr({want}))',
            f'assert {same}, f"{ASSERTED["dtype"]}: {{{got}.dtype}}"',
            f'assert {got}.shape == {want}.shape, f"{ASSERTED["shape"]}: {{{got}.shape}}"',
        ]
    for n, each in zip(suffixes, wanted, strict=True):
        if each.judged.any():
            lines += ["", *([f"got, want = got{n}, want{n}"] if n else [])]
            lines += [*_elements(draft, each, n), *_whole(draft, each, n)]
    return lines


def _with_plain_nans(expected: Expected) -> Array:
    """Any NaN will do, so its bits needn't be written out."""
    want = expected.want.copy()
    if is_float(expected.dtype):
        with np.errstate(invalid="ignore"):
            want[np.isnan(want)] = np.nan
    return want


def _rounded_up(bound: float) -> float:
    """To three digits, which keeps it short and fails no right answer."""
    nearest = float(f"{bound:.3g}")
    above = float(f"{bound * 1.005:.3g}")
    return nearest if nearest >= bound else above if bound <= above < np.inf else bound


def _allowed(draft: Draft, expected: Expected, suffix: str) -> str:
    """An expression, or "" where nothing is allowed."""
    allowed = np.where(expected.judged, expected.allowed, 0)
    is_whole = is_integer(expected.dtype)
    bounds = np.unique(allowed[expected.judged])
    if not (bounds >= 1 if is_whole else bounds).any():
        return ""
    if bounds.size == 1:
        return str(int(bounds[0])) if is_whole else number_source(_rounded_up(float(bounds[0])))
    shown = np.floor(allowed) if is_whole else np.vectorize(_rounded_up, [float])(allowed)
    return draft.array(f"allowed{suffix}", shown)


def _elements(draft: Draft, expected: Expected, suffix: str) -> list[str]:
    dtype, allowed = expected.dtype, _allowed(draft, expected, suffix)
    lines = [f"allowed = {allowed}"] if allowed else []
    if is_float(dtype) or is_complex(dtype):
        wide, atol = "complex" if is_complex(dtype) else "float", "allowed" if allowed else "0"
        pair = f"got.astype({wide}), want.astype({wide})"
        lines.append(f"right = np.isclose({pair}, rtol=0, atol={atol}, equal_nan=True)")
        if is_float(dtype) and expected.signed_zeros:
            with np.errstate(invalid="ignore"):
                has_zeros = ((expected.want.astype(float) == 0) & (expected.allowed == 0)).any()
            if has_zeros:
                free = "(want.astype(float) != 0)" + (" | (allowed > 0)" if allowed else "")
                lines.append(f"right &= {free} | (np.signbit(got) == np.signbit(want))")
    elif allowed and is_integer(dtype):
        wide = "object" if dtype.endswith("64") else "np.int64"
        lines.append(
            f"right = np.asarray(abs(got.astype({wide}) - want.astype({wide})) <= allowed)"
        )
    else:
        lines.append("right = np.asarray(got == want)")
    if not expected.judged.all():
        mask = draft.array(f"undefined{suffix}", ~expected.judged)
        lines += [f"undefined = {mask}", "right |= undefined"]
    where = f"{{np.argwhere(~right)[:{_SHOWN}].tolist()}}"
    values = f"got {{got[~right][:{_SHOWN}]}}, wanted {{want[~right][:{_SHOWN}]}}"
    return [
        *lines,
        "assert right.all(), (",
        f'    f"{ASSERTED["value"]}, {{np.sum(~right)}} of them, at {where}: "',
        f'    f"{values}"',
        ")",
    ]


def _whole(draft: Draft, expected: Expected, suffix: str) -> list[str]:
    """Faults that no single element shows."""
    if is_float(expected.dtype) and (limit := relative_limit(expected)) is not None:
        want = expected.want.astype(float)
        counted = "np.isfinite(want)" + ("" if expected.judged.all() else " & ~undefined")
        peak = np.abs(want[np.isfinite(want) & expected.judged]).max()
        if not peak:
            return []
        scale = "" if 1 / _SAFE_TO_SQUARE < peak < _SAFE_TO_SQUARE else f" / {peak:.0e}"
        return [
            "# Rounding errors partly cancel, so the whole is held to less than each element.",
            f"got, want = (each[{counted}].astype(float){scale} for each in (got, want))",
            "error = np.linalg.norm(got - want) / np.linalg.norm(want)",
            f"assert error <= {_rounded_up(limit)}, "
            f'f"{ASSERTED["value"]}: relative L2 error {{error:.3g}}"',
        ]
    if expected.unrounded is not None and (telling := telling_of_bias(expected.unrounded)).any():
        signs = np.where(telling, np.sign(expected.unrounded), np.nan).astype(np.float32)
        return [
            "# Rounding to nearest leans neither up nor down, nor to or from the zero point.",
            f"side = {draft.array(f'side{suffix}', signs)}  # NaN at ties and limits",
            "off = np.where(np.isnan(side), np.nan, got.astype(float) - want.astype(float))",
            "for lean in np.nanmean(off), np.nanmean(off * side):",
            f"    assert abs(lean) <= {BIAS_LIMIT}, "
            f'f"{ASSERTED["value"]}: {{lean:.2f}} steps off on average"',
        ]
    return []
