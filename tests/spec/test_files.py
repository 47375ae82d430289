import json
import os

import pytest
import yaml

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


JSON = json.dumps(yaml.safe_load(SPEC))


def test_json_specs_are_taken_and_other_json_is_named(tmp_path):
    write(tmp_path / "a.json", JSON)
    write(tmp_path / "b.yaml")
    write(tmp_path / "b.json", JSON)
    write(tmp_path / "c.yaml.txt")
    write(tmp_path / "config.json", '{"format": 1}')
    write(tmp_path / "out/results.json", '{"format": 1, "cases": 3}')
    write(tmp_path / "onnxruntime-blocks.txt", "a list")
    (tmp_path / "wide.json").write_text(JSON, "utf-16")
    notes = []
    assert [ref.id for ref in file_cases(tmp_path, "p", notes)] == ["p/a/a", "p/b/a", "p/wide/a"]
    passed_over = [note.split(": ")[1].removeprefix("passed over ") for note in notes]
    assert passed_over == ["b.json", "c.yaml.txt", "config.json"]


def test_a_json_spec_with_a_slip_is_a_fault(tmp_path):
    write(tmp_path / "a.json", JSON[:-1])
    write(tmp_path / "b.yaml")
    with pytest.raises(SpecError, match=r"a\.json:\d: invalid"):
        ids(tmp_path)


def test_a_name_that_is_not_utf8_gives_an_id_that_can_be_stored(tmp_path):
    assert ids(write(tmp_path / os.fsdecode(b"caf\xe9.yaml"))) == ["caf\\xe9/a"]
