import shutil

import numpy as np
import onnx
import pytest
from onnx import helper, numpy_helper

from opconform.model.case import Tolerance
from opconform.model.errors import SpecError
from opconform.suites.files import file_cases

SPEC = "format: 1\nop: Abs\ncases: [{name: a, inputs: [{dtype: int8, data: 1}]}]\n"


def write(path, text=SPEC):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(text)
    return path


def ids(path, prefix=None):
    return [ref.id for ref in file_cases(path, prefix)]


def test_ids_follow_the_folders(tmp_path, monkeypatch):
    top = tmp_path / "prüfung"
    alone = write(top / "sub" / "y.YML")
    write(top / "x.yaml")
    write(top / "z.yaml", "suite: pinned\n" + SPEC)
    write(top / "._x.yaml", "\0")
    (top / "sub" / "loop").symlink_to(top)
    assert ids(top) == ["prüfung/sub/y/a", "prüfung/x/a", "pinned/z/a"]
    assert ids(top, "p")[:2] == ["p/sub/y/a", "p/x/a"]
    assert ids(alone) == ["y/a"]
    monkeypatch.chdir(top)
    assert ids(type(top)(".")) == ids(top)


def test_the_faults_of_all_files_come_together(tmp_path):
    write(tmp_path / "a.yaml")
    write(tmp_path / "a.yml")
    write(tmp_path / "b.yaml", "[")
    with pytest.raises(SpecError) as caught:
        ids(tmp_path)
    taken, broken = map(str, caught.value.faults)
    assert "a.yml:3: the id" in taken
    assert "b.yaml:1: " in broken


def test_nothing_to_read_is_an_error(tmp_path):
    with pytest.raises(SpecError, match="holds no"):
        ids(tmp_path)
    with pytest.raises(SpecError, match="No such file"):
        ids(tmp_path / "absent.yaml")


@pytest.fixture
def layout(tmp_path):
    """A Pad test in ONNX's layout, with a weight and an omitted input."""
    folder = tmp_path / "node" / "test_pad"
    (folder / "test_data_set_0").mkdir(parents=True)
    graph = helper.make_graph(
        [helper.make_node("Pad", ["x", "pads", "", "axes"], ["y"], mode="edge")],
        "test_pad",
        [helper.make_tensor_value_info("x", 1, [1]), helper.make_tensor_value_info("axes", 7, [1])],
        [helper.make_tensor_value_info("y", 1, [2])],
        [numpy_helper.from_array(np.int64([1, 0]), "pads")],
    )
    model = helper.make_model(graph, opset_imports=[helper.make_opsetid("", 19)])
    onnx.save(model, folder / "model.onnx")
    arrays = {"input_0": np.float32([3]), "input_1": np.int64([0]), "output_0": np.float32([3, 3])}
    for name, values in arrays.items():
        onnx.save_tensor(numpy_helper.from_array(values), folder / f"test_data_set_0/{name}.pb")
    return folder


def test_onnx_layout(layout):
    shutil.copytree(layout / "test_data_set_0", layout / "test_data_set_1")
    write(layout / "data.json", '{"rtol": 0.5}')
    assert ids(layout.parent) == ["node/test_pad", "node/test_pad/test_data_set_1"]
    assert ids(layout / "model.onnx") == ids(layout)
    case = next(file_cases(layout)).load()
    assert (case.op, case.opset, case.attrs) == ("Pad", 19, {"mode": "edge"})
    assert [each and each.const for each in case.inputs] == [False, True, None, True]
    assert case.outputs[0].data.tolist() == [3, 3]
    assert case.source.tolerance == Tolerance(rtol=0.5, atol=1e-7)


@pytest.mark.parametrize(
    ("name", "content", "cause"),
    [
        ("model.onnx", "version https://git-lfs", "not an ONNX ModelProto"),
        ("model.onnx", "", "has no nodes"),
        ("data.json", "{", "data.json"),
        ("test_data_set_0/input_0.pb", "", "no tensor"),
        ("test_data_set_0/input_0.pb", None, "no input_0.pb before it"),
        ("test_data_set_0/output_0.pb", None, "1 outputs, but the data has 0"),
    ],
)
def test_a_damaged_layout_names_the_cause(layout, name, content, cause):
    if content is None:
        (layout / name).unlink()
    else:
        write(layout / name, content)
    with pytest.raises(SpecError, match=cause):
        ids(layout)


def test_a_model_of_several_nodes_is_skipped(layout):
    model = onnx.load(layout / "model.onnx")
    model.graph.node.append(helper.make_node("Abs", ["y"], ["z"]))
    onnx.save(model, layout / "model.onnx")
    assert "other than one node" in next(file_cases(layout)).load().skip
