"""Values as the shortest text that reads back the same."""

import re

import numpy as np

from opconform.model.dtypes import Array, is_complex, is_integer, name_of, round_to

_PLAIN = re.compile(r"[A-Za-z_][A-Za-z0-9_./=+-]*( [A-Za-z0-9_./=+-]+)*")
_RESERVED = frozenset(
    ["null", "true", "false", "yes", "no", "on", "off", "y", "n", "inf", "infinity", "nan"]
)
_ESCAPES = {'"': '\\"', "\\": "\\\\", "\n": "\\n", "\t": "\\t"}


def spell_text(text: str) -> str:
    """Quoted unless every YAML reader would take it as this string."""
    if _PLAIN.fullmatch(text) and text.lower() not in _RESERVED:
        return text
    return '"' + "".join(map(_escape, text)) + '"'


def _escape(character: str) -> str:
    if character in _ESCAPES:
        return _ESCAPES[character]
    if character.isprintable():
        return character
    code = ord(character)
    return f"\\u{code:04x}" if code <= 0xFFFF else f"\\U{code:08x}"


def spell_elements(values: Array) -> list[str]:
    """Each element, in row-major order. A NaN keeps its sign, but not its payload."""
    flat = np.ascontiguousarray(values).reshape(-1)
    dtype = name_of(flat.dtype)
    if dtype == "string":
        return [spell_text(each) for each in flat.tolist()]
    if dtype == "bool":
        return ["true" if each else "false" for each in flat.tolist()]
    if is_integer(dtype):
        return [str(int(each)) for each in flat.tolist()]
    if is_complex(dtype):
        pairs = zip(spell_elements(flat.real), spell_elements(flat.imag), strict=True)
        return [f"{real}{'' if imag[0] == '-' else '+'}{imag}j" for real, imag in pairs]
    with np.errstate(all="ignore"):
        wide = flat.astype(np.float64)
        if dtype == "float64":
            texts = list(map(repr, wide.tolist()))
        elif dtype == "float32":
            texts = flat.astype(str).tolist()
        else:
            texts = _spell_narrow(wide, dtype)
    for index in np.flatnonzero(np.isnan(wide) & np.signbit(wide)).tolist():
        texts[index] = "-nan"
    return texts


def _spell_narrow(wide: Array, dtype: str) -> list[str]:
    """The exact value where that is short, as 448.0 is; otherwise the fewest digits that do."""
    texts = list(map(repr, wide.tolist()))
    pending = [index for index, text in enumerate(texts) if len(text.lstrip("-")) > 7]
    for digits in range(1, 6):
        if not pending:
            break
        shorter = np.array([float(f"{value:.{digits}g}") for value in wide[pending].tolist()])
        is_same = round_to(shorter, dtype).astype(np.float64) == wide[pending]
        # Staying near the value keeps the coarsest types readable, and inside their range.
        is_same &= np.isclose(shorter, wide[pending], rtol=1 / 16, atol=0)
        for index, value, same in zip(pending, shorter.tolist(), is_same, strict=True):
            if same:
                texts[index] = repr(value)
        pending = [index for index, same in zip(pending, is_same, strict=True) if not same]
    return texts
