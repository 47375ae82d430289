import json
import os
import tracemalloc
from pathlib import Path

import numpy as np
import pytest
import yaml

from opconform.model.case import Quant, Source, Tolerance
from opconform.model.errors import SpecError
from opconform.spec.reader import read_spec

FROZEN = Path(__file__).parent / "format1" / "frozen.yaml"
DIGESTS = [
    "d158882fb596aab0",
    "bdde30474d59e505",
    "c4a5a5a7247a7aeb",
    "1856a5a84586d2f6",
    "1a324c715744efe3",
    "cc297c45cc758e05",
]
X = "{dtype: float32, data: [1, 2]}"
HEAD = "format: 1\nop: Abs\n"
CASES = f"cases:\n  - name: é\n    inputs:\n      - {X}\n"
CLEAN = HEAD + CASES


def one(body, op="Abs"):
    """A spec whose only case is on line 4."""
    return f"format: 1\nop: {op}\ncases:\n  - {{name: a, {body}}}\n"


def test_the_frozen_sample_opens():
    numbers, quantised, pad, cast, constant, mixed = cases = list(read_spec(FROZEN))
    assert [case.digest() for case in cases] == DIGESTS
    assert (numbers.id, numbers.opset, numbers.tags) == ("sample/frozen/numbers", 18, ("frozen",))
    wanted = np.float32([[1e-4, np.inf, -np.inf], [7, 127, -0.0]])
    assert numbers.inputs[1].data.tobytes() == wanted.tobytes()
    assert numbers.outputs[0].tolerance == Tolerance(exact=True)
    assert quantised.inputs[0].quant == Quant((0.5, 0.25), (0, 1), 0)
    assert quantised.outputs[0].data is None
    limits = Tolerance(rtol=1e-6, steps=1)
    credit = Source(project="Example", license="MIT", test="Quantised", line=7, tolerance=limits)
    assert quantised.source == credit
    assert pad.inputs[0].data.tolist() == [2**64 - 1, 2**53 + 1]
    assert [each and each.const for each in pad.inputs] == [False, True, None, False]
    assert (cast.id, cast.attrs, cast.skip) == ("own/id", {"to": 8}, "its text varies")
    assert cast.inputs[0].data.view(np.uint16).tolist() == [0x3F80, 0x7FC1]
    assert not constant.inputs[0].const
    assert mixed.expect_error


@pytest.mark.parametrize(
    "saved",
    [
        CLEAN.encode("utf-8-sig"),
        CLEAN.encode("utf-16"),
        CLEAN.replace("\n", "\r\n"),
        (CASES + HEAD).replace("\n", "\r"),
        (CASES + HEAD).replace("\n", "\r\n").encode("utf-8-sig"),
        CLEAN.replace("é", "e\N{COMBINING ACUTE ACCENT}"),
        CLEAN.replace("float32", "Float32"),
        CLEAN.replace("[1, 2]", "[\n1,\n'2',\n]"),
        f"---\n{CLEAN}...\n",
        f"{CLEAN}---\n",
        CASES + "# late keys\n" + HEAD,
        CASES.replace("name: é", "name: é\n    op: &op Abs") + "format: 1\nop: *op",
        "".join(f"  {line}\n" for line in (CASES + HEAD).splitlines()),
        json.dumps(yaml.safe_load(CASES + HEAD)),
        yaml.safe_dump(yaml.safe_load(CLEAN)),
    ],
)
def test_a_file_as_people_save_it_reads_like_a_clean_one(read, saved):
    (case,), (clean,) = read(saved), read(CLEAN)
    assert (case.id, case.digest()) == ("s/é", clean.digest())


@pytest.mark.parametrize("encoding", ["utf-8", "utf-16"])
@pytest.mark.parametrize("style", [{}, {"indent": "\t"}, {"ensure_ascii": False}])
def test_any_text_survives_json(tmp_path, encoding, style):
    texts = ["😀", "\\😀😀", r"\ud83d\ude00", "a \x85 \u2028 \x7f", "\0/"]
    case = {"name": "🙂", "inputs": [{"dtype": "string", "data": texts}]}
    path = tmp_path / "s.json"
    path.write_text(json.dumps({"format": 1, "op": "Identity", "cases": [case]}, **style), encoding)
    (case,) = read_spec(path)
    assert (case.id, case.inputs[0].data.tolist()) == ("s/🙂", texts)


def test_an_escape_counts_only_in_double_quotes(read):
    pair = r"\uD83D\uDE00"
    data = f"""[{pair}, '{pair}', "{pair}"]"""
    (case,) = read(one(f"inputs: [{{dtype: string, data: {data}}}]", "Identity"))
    assert case.inputs[0].data.tolist() == [pair, pair, "😀"]


@pytest.mark.parametrize("tags", ["[a, b]", "a, b", "[a, null, b]"])
def test_tags_as_people_type_them(read, tags):
    assert read(f"{CLEAN}tags: {tags}")[0].tags == ("a", "b")


def test_a_case_adds_to_what_the_file_shares(read):
    first, second = read(
        "format: 1\nop: HardSigmoid\nattrs: {alpha: 0.1, beta: 1}\ntags: a\ncases:\n"
        f"  - &first {{name: no, attrs: {{beta: null}}, tags: [b], inputs: [{X}]}}\n"
        "  - {<<: *first, name: 1.10, attrs: {alpha: 2}}\n"
    )
    assert (first.id, first.tags) == ("s/no", ("a", "b"))
    assert first.attrs == {"alpha": float(np.float32(0.1))}
    assert (second.id, repr(second.attrs)) == ("s/1.10", "{'alpha': 2.0, 'beta': 1.0}")


def test_an_unknown_domain_takes_attributes_by_their_spelling(read):
    attrs = "{a: 1, b: 1e-1, c: '1', d: [1, 2.5], e: x}"
    (case,) = read(one(f"domain: a.b, opset: 1, attrs: {attrs}, inputs: [{X}], outputs: [{X}]"))
    assert case.attrs == {"a": 1, "b": float(np.float32(0.1)), "c": "1", "d": [1, 2.5], "e": "x"}


def test_one_input_is_always_fed(read):
    scalar, const = "{dtype: int32, data: 1}", "{dtype: int32, data: 1, const: true}"
    (case,) = read(one(f"inputs: [{const}, {scalar}, {scalar}]", "Range"))
    assert [each.const for each in case.inputs] == [True, False, True]
    assert not read(one(f"inputs: [{const}]"))[0].inputs[0].const


@pytest.mark.parametrize(
    ("tensor", "cause"),
    [
        ("{dtype: flaot32, data: 1}", "did you mean 'float32'"),
        ("{dtype: float, data: 1}", "ambiguous"),
        ("{dtype: int8, dat: 1}", "did you mean 'data'"),
        ("{dtype: int8, data: 1, data: 2}", "repeated"),
        ("{dtype: int8}", "needs 'data' or 'fill' or 'file'"),
        ("{dtype: int8, data: 1, fill: 1}", "from one key"),
        ("{dtype: int8, fill: 1}", "needs a 'shape'"),
        ("{dtype: int8, data: [1, 300]}", "'300' is outside int8's range"),
        ("{dtype: int8, data: [1, null]}", "'null' is not a number"),
        ("{dtype: int8, data: [1 2]}", "a comma goes between"),
        ("{dtype: int8, data: [[1], [2, 3]]}", "ragged"),
        ("{dtype: int8, data: [1, [2]]}", "where a value belongs"),
        ("{dtype: int8, shape: [3], data: [1, 2]}", "holds 3 values, but 'data' has 2"),
        ("{dtype: int8, shape: [2, 1], data: [[1, 2]]}", "has shape [1, 2], not [2, 1]"),
        ("{dtype: int8, shape: [-1], data: [1]}", "negative"),
        ("{dtype: int16, shape: [1024, 1024, 513], fill: 1}", "over 1 GiB"),
        ("{dtype: int8, shape: [0, 4611686018427387904, 4], data: []}", "over 1 GiB"),
        ("{dtype: int8, file: ../x.npy}", "outside the spec's folder"),
        ("{dtype: int8, file: x.npy}", "does not exist"),
        ("{dtype: int8, file: s.yaml}", "not a .npy"),
        ("{dtype: bool, data: true}", "not bool"),
        ("{dtype: float32, data: 1, quant: {scale: 1}}", "integer tensor"),
        ("{dtype: int8, data: 1, quant: {scale: 0}}", "positive"),
        ("{dtype: int8, data: 1, quant: {scale: 1, zero_point: 128}}", "from -128 to 127"),
        ("{dtype: int8, data: [1], quant: {scale: 1, axis: 0}}", "only with a list"),
        (
            "{dtype: int8, data: [1], quant: {scale: [1, 2], axis: 0}}",
            "2 scales for the 1 channels",
        ),
        ("{dtype: int8, data: !!python/name:print 1}", "no YAML tag"),
        ("null", "not optional"),
        ("3", "must be a mapping"),
        ("[" * 100 + "]" * 100, "deeper than 64"),
        ("&a [*a]", "no finished anchor"),
    ],
)
def test_a_bad_tensor_gets_one_fault(faults, tensor, cause):
    (fault,) = faults(one(f"inputs: [{tensor}]"))
    assert fault.startswith("4: ")
    assert cause in fault


@pytest.mark.parametrize(
    ("text", "line", "cause"),
    [
        ("", 1, "empty"),
        (f"```yaml\n{CLEAN}```", 1, "Markdown fence"),
        (CLEAN.replace(": ", ":\N{NO-BREAK SPACE}").replace(":\n", "\n"), 1, "no-break space"),
        ("- 1", 1, "a spec is a mapping"),
        (CLEAN.replace("format: 1", "format: 2\nnew: 1"), 1, "format 2 is unknown"),
        (CLEAN.replace("format: 1\n", ""), 1, "needs 'format'"),
        (CLEAN.replace("cases", "case"), 3, "did you mean 'cases'"),
        (HEAD + "cases: []", 3, "'cases' is empty"),
        (CLEAN + "op: Neg", 7, "repeated"),
        (CLEAN + "opsett: 13", 7, "did you mean 'opset'"),
        (CLEAN + "---\n" + CLEAN, 7, "second YAML document"),
        (CLEAN + CASES.removeprefix("cases:\n"), 7, "taken by the case on line 4"),
        (CLEAN.encode("latin-1"), 4, "UTF-8"),
        (CLEAN.replace("    inputs", "\tinputs"), 5, "not tabs"),
        (CLEAN.replace("[1, 2]", "[1,\n  x]"), 7, "'x' is not a number"),
        (CLEAN.replace("Abs", "abs"), 2, "did you mean 'Abs'"),
        (CLEAN.replace("Abs", "Gelu\nopset: 18"), 3, "first appears at opset 20"),
        (CLEAN.replace("Abs", "Upsample"), 4, "deprecated"),
        (CLEAN.replace("Abs", "Add"), 5, "has 2 inputs (A, B), not 1"),
        (CLEAN.replace("Abs", "Cast"), 4, "needs the attribute 'to'"),
        (one(f"inputs: [{X}], attrs: {{alpah: 1}}", "Elu"), 4, "did you mean 'alpha'"),
        (one(f"inputs: [{X}], attrs: {{axes: [0]}}", "ReduceSum"), 4, "it is an input"),
        (one(f"inputs: [{X}], attrs: {{axis: 1.5}}", "Softmax"), 4, "not an integer"),
        (one(f"inputs: [{X}], outputs: [{X}], attrs: {{to: int8}}", "Cast"), 4, "'to' says int8"),
        (one(f"inputs: [{X}], outputs: [{{dtype: float16}}]"), 4, "must be float32 like 'X'"),
        (one(f"inputs: [{X}], tolerance: {{ulp: 1, atol: 1}}"), 4, "only one of"),
        (one(f"inputs: [{X}], tolerance: {{rtol: -1}}"), 4, "not negative"),
        (one(f"inputs: [{X}], activation: rleu"), 4, "did you mean 'relu'"),
        *(
            (one(f"inputs: [{X}], skip: {word}"), 4, "takes the reason")
            for word in ("false", "0", "0.0", "'0'", "Off", "n", "None")
        ),
        (one(r'skip: "\ud83d"'), 4, "invalid Unicode"),
        ("// mine\n" + json.dumps(yaml.safe_load(CLEAN), indent=1), 1, "starts with #"),
        (one(f"inputs: [{X}], outputs: [{X}], domain: a.b"), 4, "needs an 'opset'"),
        (one(f"inputs: [{X}], domain: a.b, opset: 1"), 4, "every output needs values"),
    ],
)
def test_a_bad_file_gets_one_fault_on_its_line(faults, text, line, cause):
    (fault,) = faults(text)
    assert fault.startswith(f"{line}: ")
    assert cause in fault


def test_good_cases_come_first_and_then_every_fault(tmp_path):
    path = tmp_path / "s.yaml"
    path.write_text(
        f"{HEAD}cases:\n"
        "  - {name: a, inputs: [{dtype: int8, data: x}], nmae: b}\n"
        f"  - {{name: good, inputs: [{X}]}}\n"
        "  - {name: c, inputs: []}\n"
    )
    cases = read_spec(path, "p")
    assert next(cases).id == "p/s/good"
    with pytest.raises(SpecError) as caught:
        next(cases)
    assert [fault.line for fault in caught.value.faults] == [4, 4, 6]


def test_no_case_is_yielded_under_a_faulty_file_level_key(tmp_path):
    path = tmp_path / "s.yaml"
    path.write_text(CLEAN + "tolerance: loose\n")
    with pytest.raises(SpecError, match="a tolerance is"):
        next(read_spec(path))


def test_aliases_may_not_multiply(faults):
    levels = ["&l0 [1, 1]", *(f"&l{n + 1} [{', '.join([f'*l{n}'] * 9)}]" for n in range(12))]
    (fault,) = faults(one(f"inputs: [{{dtype: int8, data: [{', '.join(levels)}]}}]"))
    assert "aliases expand" in fault


def test_aliases_may_not_nest_deeply(faults):
    levels = ["&l0 [1]", *(f"&l{n + 1} [*l{n}]" for n in range(70))]
    assert "deeper than 64" in faults(one(f"tags: [{', '.join(levels)}]"))[0]


def test_an_oversized_file_is_refused(tmp_path):
    path = tmp_path / "s.yaml"
    path.write_text(CLEAN)
    os.truncate(path, (64 << 20) + 1)
    with pytest.raises(SpecError, match="over 64 MiB"):
        next(read_spec(path))


def test_fill_allocates_nothing(read):
    (case,) = read(one("inputs: [{dtype: int8, shape: [1024, 1024, 1024], fill: 3}]"))
    assert case.inputs[0].data.strides == (0, 0, 0)


@pytest.mark.parametrize("late_keys", [False, True])
def test_cases_stream(tmp_path, late_keys):
    path = tmp_path / "s.yaml"
    tensor = f"{{dtype: int8, data: [{'11,' * 200}]}}"
    cases = "cases:\n" + "".join(f"- {{name: c{n}, inputs: [{tensor}]}}\n" for n in range(100))
    path.write_text(cases + HEAD if late_keys else HEAD + cases)
    next(read_spec(path))
    tracemalloc.start()
    try:
        assert sum(1 for _ in read_spec(path)) == 100
        assert tracemalloc.get_traced_memory()[1] < 5 * path.stat().st_size
    finally:
        tracemalloc.stop()


def test_npy_files(tmp_path, read, faults):
    values = np.arange(6, dtype=">f4").reshape(2, 3).T
    np.save(tmp_path / "x.npy", values)
    np.save(tmp_path / "pickled.npy", np.array([{}]))
    (tmp_path / "cut.npy").write_bytes((tmp_path / "x.npy").read_bytes()[:-1])
    (tmp_path / "link.npy").symlink_to(FROZEN.with_name("bits.npy"))
    (case,) = read(one("inputs: [{dtype: float32, file: x.npy}]"))
    assert case.inputs[0].data.tobytes() == values.astype("=f4").tobytes()
    for dtype, name, cause in [
        ("float16", "x", "holds float32, not float16"),
        ("string", "pickled", "plain values"),
        ("float32", "cut", "not a .npy"),
        ("uint16", "link", "outside"),
    ]:
        assert cause in faults(one(f"inputs: [{{dtype: {dtype}, file: {name}.npy}}]"))[0]
