import os
import shutil

import numpy as np
import onnx
import pytest
from onnx import helper, numpy_helper

from opconform.cli import main
from opconform.judging.golden import check_golden
from opconform.model.case import Tolerance
from opconform.model.errors import SpecError
from opconform.suites.files import file_cases

A, B, C = np.float32([5, 7]), np.float32([1, 2]), np.float32([4, 5])
SPEC = "format: 1\nop: Abs\ncases: [{name: a, inputs: [{dtype: int8, data: 1}]}]\n"


def model_of(op="Sub", inputs="ab", types=(1, 1), opset=19, weights=(), **attrs):
    graph = helper.make_graph(
        [helper.make_node(op, list(inputs), ["c"], **attrs)],
        "test",
        [helper.make_tensor_value_info(name, types[0], None) for name in inputs if name],
        [helper.make_tensor_value_info("c", types[1], None)],
        weights,
    )
    return helper.make_model(graph, opset_imports=[helper.make_opsetid("", opset)])


def save_data(folder, inputs=(A, B), output=C, names=("", "", ""), prefix=""):
    folder.mkdir(parents=True, exist_ok=True)
    for number, (values, name) in enumerate(zip(inputs, names, strict=False)):
        path = folder / f"{prefix}input_{number}.pb"
        onnx.save_tensor(numpy_helper.from_array(values, name), path)
    onnx.save_tensor(numpy_helper.from_array(output), folder / f"{prefix}output_0.pb")


def save(folder, model=None, *data, **named):
    save_data(folder / "test_data_set_0", *data, **named)
    (folder / "model.onnx").write_bytes((model or model_of()).SerializeToString())
    return folder


def cases(path, notes=None):
    return {ref.id: ref.load() for ref in file_cases(path, notes=notes)}


def verdicts(path, notes=None):
    found = cases(path, notes).items()
    return {case_id: case.skip or check_golden(case).verdict for case_id, case in found}


@pytest.fixture
def folder(tmp_path):
    return save(tmp_path / "node" / "t")


def test_weights_omitted_inputs_and_several_data_sets(folder):
    pads = numpy_helper.from_array(np.int64([1, 0]), "p")
    model = model_of("Pad", ["x", "p", "", "axes"], weights=[pads], mode="edge")
    model.graph.input[2].type.tensor_type.elem_type = onnx.TensorProto.INT64
    save(folder, model, [np.float32([3]), np.int64([0])], np.float32([3, 3]))
    for number in (10, 2):
        shutil.copytree(folder / "test_data_set_0", folder / f"test_data_set_{number}")
    (folder / "data.json").write_text('{"rtol": "0.5"}', "utf-16")
    assert list(cases(folder)) == ["t", "t/test_data_set_2", "t/test_data_set_10"]
    assert list(cases(folder / "model.onnx")) == list(cases(folder))
    case = cases(folder.parent)["node/t"]
    assert (case.op, case.opset, case.attrs) == ("Pad", 19, {"mode": "edge"})
    assert [each and each.const for each in case.inputs] == [False, True, None, True]
    assert case.outputs[0].data.tolist() == [3, 3]
    assert case.source.tolerance == Tolerance(rtol=0.5, atol=1e-7)


@pytest.mark.parametrize(
    ("inputs", "names"),
    [
        ((B, A), ("b", "a")),
        ((B, A), ("b", "")),
        ((A, B), ("b", "b")),
        ((A, B), ("a", "stale")),
        ((A, B), ("x", "y")),
    ],
)
def test_names_bind_tensors_where_they_can_and_else_the_order(folder, inputs, names):
    assert verdicts(save(folder, None, inputs, names=names)) == {"t": "agrees"}


def test_names_that_settle_nothing_give_no_verdict(folder):
    assert "which is which" in verdicts(save(folder, names=("b", "stale")))["t"]


def test_outputs_are_bound_by_name_whatever_their_files_are_called(folder):
    model = model_of("Split", "a", num_outputs=2)
    model.graph.node[0].output.append("d")
    model.graph.output.append(helper.make_tensor_value_info("d", 1, None))
    onnx.save(model, folder / "model.onnx")
    data = folder / "test_data_set_0"
    for path in list(data.iterdir()):
        path.unlink()
    for file, name, values in [
        ("input_a", "a", A),
        ("output_1", "d", A[1:]),
        ("output_2", "c", A[:1]),
    ]:
        onnx.save_tensor(numpy_helper.from_array(values, name), data / f"{file}.pb")
    assert verdicts(folder) == {"t": "agrees"}


def test_a_fed_tensor_replaces_the_weight_of_its_name(folder):
    model = model_of(weights=[numpy_helper.from_array(A, "b")])
    assert verdicts(save(folder, model, (B, A), names="ba")) == {"t": "agrees"}


def test_bfloat16_that_was_truncated_and_stored_as_uint16(tmp_path):
    wide, bits = np.float32([0.48033667]), np.uint16([0x3EF5])
    save(tmp_path / "to", model_of("Cast", "a", (1, 16), to=16), [wide], bits)
    save(tmp_path / "from", model_of("Cast", "a", (16, 1), to=1), [bits], np.float32([0.478515625]))
    assert list(verdicts(tmp_path).values()) == ["agrees", "agrees"]


def test_every_form_of_test_is_found(tmp_path):
    top = tmp_path / "d"
    for name in ("zoo/sub.onnx", "light/sub.onnx", "light/sub2.onnx", "old/model.pb"):
        (top / name).parent.mkdir(parents=True, exist_ok=True)
        (top / name).write_bytes(model_of().SerializeToString())
    save_data(top / "zoo/test_data_0")
    save_data(top / "zoo/mine")
    np.savez(top / "zoo/test_data_0.npz", inputs=[A, B], outputs=[C])
    save_data(top / "light", prefix="sub_")
    save_data(top / "light", prefix="sub2_")
    save_data(top / "old/test_data_set_1")
    save_data(top / "bare")
    (top / "bare/node.pb").write_bytes(model_of().graph.node[0].SerializeToString())
    notes = []
    found = cases(top, notes)
    assert list(found) == [
        *("d/bare", "d/light/sub", "d/light/sub2", "d/old/test_data_set_1"),
        *("d/zoo/mine", "d/zoo/test_data_0", "d/zoo/test_data_0.npz"),
    ]
    for case in found.values():
        assert [each.data.tolist() for each in case.tensors] == [[5, 7], [1, 2], [4, 5]]
    assert (found["d/bare"].opset, notes) == (1, [])


def test_a_model_from_before_opsets_has_the_first(folder):
    model = model_of()
    model.ir_version = 1
    model.ClearField("opset_import")
    assert cases(save(folder, model))["t"].opset == 1


def test_what_is_passed_over_is_named(folder):
    top = folder.parent
    onnx.save(model_of(), folder / "sub.onnx")
    onnx.save(model_of(), top / "bare.onnx")
    save_data(top / "lost/test_data_0")
    (folder / "config.yaml").write_text("rate: 1")
    (folder / "data.json").write_text("{}")
    (folder / "more.yaml").write_text(SPEC)
    notes = []
    assert list(cases(top, notes)) == ["node/t", "node/t/more/a"]
    passed_over = {note.split(": ")[1].removeprefix("passed over ") for note in notes}
    assert passed_over == {"bare.onnx", "lost/test_data_0", "t/sub.onnx", "t/config.yaml"}
    with pytest.raises(SpecError, match="has no test_data_set_0"):
        cases(top / "bare.onnx")
    with pytest.raises(SpecError, match="test data needs a model"):
        cases(top / "lost")


@pytest.fixture
def untakeable(folder):
    """Beside a good test, one for each reason to skip. Gives the reasons by id."""
    top = folder.parent
    branch = helper.make_graph([], "branch", [], [])
    save(top / "nested", model_of("If", "a", then_branch=branch, else_branch=branch), [A])
    save(top / "unknown", model_of("DynamicSlice"))
    save(top / "dtype", model_of(types=(11, 11)))
    pool = model_of("AveragePool", "a", kernel_shape=[1], pads=[0])
    save(top / "pads", pool, [A.reshape(1, 1, 2)], A.reshape(1, 1, 2))
    external = model_of(weights=[numpy_helper.from_array(B, "b")])
    external.graph.initializer[0].data_location = onnx.TensorProto.EXTERNAL
    save(top / "external", external, [A])
    (save(top / "two") / "model.onnx").rename(top / "two/a.onnx")
    shutil.copy(top / "two/a.onnx", top / "two/b.onnx")
    (top / "real").mkdir()
    (top / "real/data.json").write_text('{"model_name": "vgg19", "url": "vgg19.tar.gz"}')
    return {
        "node/t": "agrees",
        "node/nested": "a graph attribute",
        "node/unknown": "unknown operator",
        "node/dtype": "'a' is float64 in the model, but float32 in the data",
        "node/pads": "pads has incorrect size",
        "node/external": "external data",
        "node/two": "any of a.onnx, b.onnx",
        "node/real": "not fetched",
    }


def test_a_test_that_cant_be_taken_is_one_skip(folder, untakeable):
    found = verdicts(folder.parent)
    assert found.keys() == untakeable.keys()
    for case_id, reason in untakeable.items():
        assert reason in found[case_id]


@pytest.mark.parametrize("layout", ["yaml", "onnx"])
def test_such_skips_can_be_exported(folder, untakeable, tmp_path, layout):
    out = tmp_path / "out"
    assert main(["export", str(folder.parent), "--format", layout, "--out", str(out)]) == 0
    assert verdicts(out) == verdicts(folder.parent)


@pytest.mark.parametrize(
    ("name", "content", "cause"),
    [
        ("model.onnx", "version https://git-lfs", "not an ONNX ModelProto"),
        ("model.onnx", "", "has no nodes"),
        ("data.json", "{", "data.json"),
        ("data.json", '{"atol": "inf"}', "atol"),
        ("test_data_set_0/input_0.pb", "", "no tensor"),
        ("test_data_set_0/input_0.pb", None, "no input_0.pb"),
        ("test_data_set_0/output_0.pb", None, "1 outputs, but the data has 0"),
        ("test_data_0.npz", "", "no array 'inputs'"),
    ],
)
def test_a_damaged_test_stops_no_other_but_fails_check(folder, capsys, name, content, cause):
    save(folder.with_name("u"))
    if content is None:
        (folder / name).unlink()
    else:
        (folder / name).write_text(content)
    notes = []
    found = verdicts(folder.parent, notes)
    assert found["node/u"] == "agrees"
    (reason,) = set(found.values()) - {"agrees"}
    assert cause in reason
    assert cause in notes[0]
    assert main(["check", str(folder.parent)]) == 2
    assert cause in capsys.readouterr().err


def test_no_pickle_is_loaded(folder):
    np.savez(folder / "test_data_0.npz", inputs=np.array([{}, {}]), outputs=[C])
    assert "of plain values" in verdicts(folder)["t/test_data_0.npz"]


def test_a_golden_that_onnx_later_corrected_is_skipped_and_the_corrected_one_runs(tmp_path):
    folder, zero, nan = tmp_path / "t", np.float32([0]), np.float32(["nan"])
    model = model_of("LpNormalization", "a", axis=0, opset=22)
    model.graph.name = "test_l2normalization_axis_0"
    assert verdicts(save(folder, model, [zero], nan)) == {"t": "disagrees"}
    model.producer_name = "backend-test"
    assert "corrected" in verdicts(save(folder, model, [zero], nan))["t"]
    assert verdicts(save(folder, model, [zero], zero)) == {"t": "agrees"}


def test_a_folder_name_that_is_not_utf8(tmp_path):
    assert verdicts(save(tmp_path / os.fsdecode(b"caf\xe9"))) == {"caf\\xe9": "agrees"}
