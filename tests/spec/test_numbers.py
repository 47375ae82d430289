import math
import random
from decimal import Decimal, localcontext

import numpy as np
import pytest

from opconform.model.dtypes import NAMES, is_float, to_numpy
from opconform.spec.numbers import BadElement, parse_elements
from opconform.spec.spelling import spell_elements
from opconform.spec.tensor_files import bit_width

NARROW = [name for name in NAMES if is_float(name) and bit_width(name) <= 16]


@pytest.mark.parametrize(
    ("text", "dtype", "value"),
    [
        ("1e-4", "float64", 0.0001),
        ("-.Inf", "float16", -math.inf),
        ("7.0f", "float32", 7),
        (".5", "bfloat16", 0.5),
        ("0x7f", "float32", 127),
        ("0x1.8p-1f", "float32", 0.75),
        ("\N{MINUS SIGN}2", "float32", -2),
        ("65519.999999999999999999", "float16", 65504),
        ("1e-60", "float32", 0),
        ("0x7f", "int8", 127),
        ("010", "int8", 10),
        ("1e3", "int32", 1000),
        ("9007199254740993.0", "int64", 2**53 + 1),
        ("18446744073709551615ULL", "uint64", 2**64 - 1),
        ("-8", "int4", -8),
        ("TRUE", "bool", True),
        ("1e-1-2e+1j", "complex128", 0.1 - 20j),
        ("-2j", "complex64", -2j),
    ],
)
def test_a_number_is_read_by_its_dtype(text, dtype, value):
    values = parse_elements([text], dtype)
    assert values.dtype == to_numpy(dtype)
    assert values.item() == value


@pytest.mark.parametrize(
    ("text", "dtype"),
    [
        *[
            (text, "uint8")
            for text in ("300", "-1", "1.5", "nan", "inf", "1e999999999", "true", "")
        ],
        *[(text, "float32") for text in ("1e39", "1e999", "1,5", "1:30", "0x1p9999", "0x_")],
        ("1e999", "float64"),
        ("65520", "float16"),
        ("inf", "float8_e4m3fn"),
        ("480", "float8_e4m3fn"),
        ("nan", "float4_e2m1fn"),
        ("8", "float4_e2m1fn"),
        ("-1", "float8_e8m0fnu"),
        ("0", "float8_e8m0fnu"),
        ("8", "int4"),
        ("2", "bool"),
        ("1+j+", "complex64"),
    ],
)
def test_a_value_that_the_dtype_cannot_hold_is_refused(text, dtype):
    with pytest.raises(BadElement) as caught:
        parse_elements(["1", text], dtype)
    assert caught.value.index == 1


@pytest.mark.parametrize("dtype", ["float32", "float16", "bfloat16", "float8_e4m3fn"])
def test_text_beside_a_tie_is_rounded_once(dtype):
    element = to_numpy(dtype)
    draw = random.Random(0)
    for _ in range(50):
        bits = draw.randrange(3 << (bit_width(dtype) - 3))
        low, high = np.array([bits, bits + 1], f"u{element.itemsize}").view(element).tolist()
        with localcontext(prec=200):
            tie = (Decimal(low) + Decimal(high)) / 2
            texts = [str(tie * (1 + side * Decimal("1e-30"))) for side in (-1, 0, 1)]
        assert parse_elements(texts, dtype).tolist() == [low, high if bits % 2 else low, high]


@pytest.mark.parametrize("dtype", NARROW)
def test_narrow_floats_read_back_from_their_spelling(dtype):
    element = to_numpy(dtype)
    step = 7 if bit_width(dtype) == 16 else 1
    values = np.arange(0, 1 << bit_width(dtype), step).astype(f"u{element.itemsize}").view(element)
    with np.errstate(all="ignore"):
        values = values[~np.isnan(values)]
    assert parse_elements(spell_elements(values), dtype).tobytes() == values.tobytes()


def test_spellings_are_short():
    assert spell_elements(np.float32([0.1, -0.0, -np.nan])) == ["0.1", "-0.0", "-nan"]
    assert spell_elements(np.float16([0.1, 65504])) == ["0.1", "65504.0"]
