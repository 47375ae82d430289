import numpy as np
import pytest
import yaml
from hypothesis import given, settings
from hypothesis import strategies as st

from opconform.model.case import Case, Source, Tensor
from opconform.model.dtypes import NAMES, is_complex, to_numpy
from opconform.spec.reader import read_spec
from opconform.spec.tensor_files import bit_width
from opconform.spec.writer import dump_spec, write_spec

SHAPES = [(), (0,), (2, 0, 3), (1,), (3, 5), (40, 30)]


def foreign(name, values, **more):
    """A case in a domain that ONNX doesn't define, which can hold anything."""
    tensors = (Tensor.of(values),)
    return Case(id=name, op="Op", domain="a.b", opset=1, inputs=tensors, outputs=tensors, **more)


def random_bits(dtype, shape, random):
    element = to_numpy(dtype)
    width = 1 if dtype == "bool" else 8 if is_complex(dtype) else min(bit_width(dtype), 8)
    size = int(np.prod(shape)) * element.itemsize
    return random.integers(0, 1 << width, size, np.uint8).view(element).reshape(shape)


@pytest.mark.parametrize("dtype", [name for name in NAMES if name != "string"])
def test_any_bits_read_back(tmp_path, dtype):
    random = np.random.default_rng(0)
    arrays = [random_bits(dtype, shape, random) for shape in SHAPES]
    arrays += [np.broadcast_to(arrays[0], (100, 100)), arrays[-1].T, arrays[-1][:20]]
    cases = [foreign(f"c{n}", each, attrs={"value": each}) for n, each in enumerate(arrays)]
    write_spec(tmp_path / "s.yaml", cases)
    for case, values in zip(read_spec(tmp_path / "s.yaml"), arrays, strict=True):
        for got in (case.inputs[0].data, case.outputs[0].data, case.attrs["value"]):
            assert (got.dtype, got.shape) == (values.dtype, values.shape)
            assert got.tobytes() == values.tobytes()


def test_only_payloads_and_large_tensors_go_in_files(tmp_path):
    payload = np.uint32([0x7FC00001]).view(np.float32)
    arrays = [np.float32([np.nan, -np.nan]), np.zeros(5000), payload, np.arange(5000)]
    write_spec(tmp_path / "s.yaml", [foreign(f"c{n}", each) for n, each in enumerate(arrays)])
    written = yaml.safe_load((tmp_path / "s.yaml").read_text())["cases"]
    assert [list(case["inputs"][0])[-1] for case in written] == ["data", "fill", "file", "file"]


@settings(derandomize=True, database=None, deadline=None, max_examples=100)
@given(st.text() | st.sampled_from(["null", "~", "1", "a: b", "<<", "\u2028", "\ufeff", "a #b"]))
def test_any_text_reads_back(tmp_path_factory, text):
    path = tmp_path_factory.getbasetemp() / "text.yaml"
    strings = np.array([text, ""], object)
    case = foreign("c", strings, attrs={"a": text, "b": [text]}, source=Source(note=text))
    write_spec(path, [case], comment=text)
    (got,) = read_spec(path)
    assert (got.digest(), got.source.note) == (case.digest(), text)


def test_every_key_reads_back(tmp_path, request):
    cases = list(read_spec(request.path.parent / "format1" / "frozen.yaml"))
    write_spec(tmp_path / "s.yaml", cases, suite="x")

    def facts(case):
        return case.digest(), case.tags, case.source, case.skip, case.golden_from_reference

    again = list(read_spec(tmp_path / "s.yaml"))
    assert list(map(facts, again)) == list(map(facts, cases))
    assert again[1].id == "x/s/per_channel"


def test_what_cases_share_is_written_once():
    x = Tensor.of(np.int8([1, -2]))
    cases = [
        Case(id=f"p/{name}", op="Abs", opset=13, inputs=(x,), source=Source(project="P", test=name))
        for name in "ab"
    ]
    body = "    inputs:\n      - {dtype: int8, shape: [2], data: [1, -2]}\n"
    assert dump_spec(cases, comment="Why.") == (
        "# Why.\nformat: 1\nop: Abs\nopset: 13\nsource: {project: P}\ncases:\n"
        f"  - name: a\n    source: {{test: a}}\n{body}  - name: b\n    source: {{test: b}}\n{body}"
    )
    with pytest.raises(ValueError, match="name of its own"):
        dump_spec(cases, names=["a", "a"])
