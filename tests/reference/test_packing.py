"""Pack, Unpack and DequantizePacked."""

import hashlib
import re

import numpy as np
import onnx
import pytest

import opconform
from opconform import Case, Tensor
from opconform.reference import NoReference, Undefined, evaluate
from opconform.reference.gguf_blocks import FORMATS, codebook


def case_of(op, *inputs, **attrs):
    tensors = tuple(Tensor.of(np.asarray(each)) for each in inputs)
    return Case(id="t", op=op, opset=29, inputs=tensors, attrs=attrs)


@pytest.mark.parametrize(("radix", "size", "width"), [(2, 62, 62), (3, 39, 62), (255, 7, 56)])
def test_the_widest_groups_lose_no_bit(radix, size, width):
    codes = np.full(2 * size, radix - 1, np.uint8)
    attrs = {"radix": radix, "group_size": size}
    packed = evaluate(case_of("Pack", codes, output_type=12, **attrs))[0].want
    assert int.from_bytes(packed.tobytes(), "little") == (radix**size - 1) * (1 + 2**width)
    assert (evaluate(case_of("Unpack", packed, len(codes), **attrs))[0].want == codes).all()


@pytest.mark.parametrize(
    "case",
    [
        case_of("Pack", np.uint8([8]), bits=3),
        case_of("Unpack", np.uint8([243]), 5, radix=3, group_size=5),
        case_of("Unpack", np.uint8([1, 1]), 2, bits=4),
    ],
)
def test_what_invalid_inputs_give_is_unspecified(case):
    with pytest.raises(Undefined):
        evaluate(case)


def test_the_formats_are_those_of_the_definitions_table():
    text = onnx.defs.get_schema("DequantizePacked", 29).doc
    rows = re.findall(r"\| (gguf:\w+) \| \w+ \| (\d+) \| (\d+) \|", text)
    ours = {name: (each.elements, each.layout.itemsize) for name, each in FORMATS.items()}
    assert ours == {name: (int(elements), int(size)) for name, elements, size in rows}


def test_onnxs_codebooks_are_still_those_that_were_checked():
    """They were equal to the tables of the package gguf 0.19.0."""
    names = ("iq1s", "iq2s", "iq2xs", "iq2xxs", "iq3s", "iq3xxs")
    content = b"".join(codebook(name).astype(np.int8).tobytes() for name in names)
    assert hashlib.sha256(content).hexdigest()[:16] == "b2d1fc5b252ed89f"


def test_onnxs_own_decoder_agrees_bit_for_bit_on_every_format():
    where = opconform.Filter(ops=["DequantizePacked"], tags=["basic"])
    run = opconform.run("generated", "onnx-reference", where, jobs=1)
    assert {result.status for result in run} == {"pass"}
    assert {result.case.split("/")[-1].split(",")[0] for result in run} == {
        name.removeprefix("gguf:") for name in FORMATS
    }


def test_decoding_has_no_bound_on_a_device_that_narrows_float32():
    case = case_of("DequantizePacked", np.ones(18, np.uint8), format="gguf:q4_0", shape=[32])
    with pytest.raises(NoReference):
        evaluate(case, {"float32": "float16"})
