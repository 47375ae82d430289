import os
from functools import partial
from pathlib import Path

import pytest
from git_repositories import git
from imported_sources import identity_test, imported

from opconform.cli import main
from opconform.spec.reader import read_spec

HOME = "onnxruntime/test/providers/cpu"
UNARY = """
TEST(Suite, %s) {
  OpTester test("%s", 13);
  test.AddInput<float>("x", {1}, {%s});
  test.AddOutput<float>("y", {1}, {7});
  test.Run();
}"""


@pytest.fixture
def checkout(tmp_path):
    folder = tmp_path / "project" / HOME
    folder.mkdir(parents=True)
    blocks = [identity_test(), identity_test(name="Again"), identity_test("mangle(v);", name="Odd")]
    blocks += [UNARY % ("Wrong", "Abs", "1"), UNARY % ("Open", "Relu", "NAN")]
    (folder / "mixed_test.cc").write_text("".join(blocks))
    return tmp_path / "project"


def run(path, out, *more):
    return main(["import", "onnxruntime", str(path), "--out", str(out), *more])


def contents(folder):
    return {path.name: path.read_bytes() for path in folder.iterdir()}


def test_every_block_is_accounted_for(checkout, tmp_path, capsys):
    assert run(checkout, tmp_path / "out") == 0
    printed = capsys.readouterr().out
    assert "5 test blocks: 1 imported, 1 duplicate, 2 set apart, 1 left" in printed
    assert "(1 for disagreeing with it)" in printed
    assert "1  uses a name that is not defined in the files read" in printed
    listed = (tmp_path / "out/onnxruntime-blocks.txt").read_text()
    assert f"{HOME}/mixed_test.cc:20: Suite.Odd: left\n    uses a name" in listed
    assert f"repeats an earlier case: {HOME}/mixed_test.cc:2\n" in listed
    good, wrong, undefined = read_spec(tmp_path / "out/mixed_test.yaml")
    assert (good.id, good.skip) == ("onnxruntime/mixed_test/Suite.Case", None)
    assert wrong.skip.startswith("disagrees")
    assert wrong.outputs[0].values.tolist() == [7]  # the source's own
    assert "leaves open" in undefined.skip


def test_credit_names_the_commit_of_unchanged_files_only(checkout, tmp_path):
    def credit(*more):
        run(checkout / HOME / "mixed_test.cc", tmp_path / "out", *more)
        return next(read_spec(tmp_path / "out/mixed_test.yaml")).source

    git(checkout, "init", "-q")
    git(checkout, "add", ".")
    git(checkout, "commit", "-qm", "Add tests")
    source = credit()
    assert source.commit == git(checkout, "rev-parse", "HEAD")
    assert (source.project, source.license) == ("ONNX Runtime", "MIT")
    assert (source.file, source.line, source.test) == (f"{HOME}/mixed_test.cc", 2, "Suite.Case")
    (checkout / HOME / "mixed_test.cc").write_text(identity_test(data="{3}"))
    assert credit().commit is None
    assert credit("--commit", "v1.2").commit == "v1.2"


def test_the_output_is_the_same_however_the_file_was_saved(checkout, tmp_path):
    run(checkout, tmp_path / "first")
    file = checkout / HOME / "mixed_test.cc"
    file.write_bytes(b"\xef\xbb\xbf// \xa9" + file.read_bytes().replace(b"\n", b"\r\n"))
    run(checkout, tmp_path / "second")
    assert contents(tmp_path / "first") == contents(tmp_path / "second")


def test_bad_files_are_reported_and_the_others_import(checkout, tmp_path, capsys):
    folder = checkout / HOME
    bomb = "".join(f"#define M{n + 1} M{n} M{n}\n" for n in range(40))
    (folder / "bomb_test.cc").write_text(f'#define M0 "{"x" * 500000}"\n{bomb}M40')
    (folder / "broken_test.cc").write_text("\nTEST(A, B) { int = ; }")
    (folder / "huge_test.cc").write_bytes(b" " * (9 << 20))
    (folder / "other_test.cc").write_text("TEST(A, B) { tim::vx::Context::Create(); }")
    (folder / "wide_test.cc").write_text(identity_test(), encoding="utf-16")
    os.mkfifo(folder / "pipe_test.cc")
    assert run(checkout, tmp_path / "out") == 0
    errors = capsys.readouterr().err
    assert "bomb_test.cc: its macros expand to more than 16 MiB" in errors
    assert "broken_test.cc:2: does not parse" in errors
    assert "huge_test.cc: is larger than 8 MiB" in errors
    assert "other_test.cc: is not in the dialect onnxruntime; it looks like tim-vx" in errors
    assert "wide_test.cc: is not UTF-8" in errors
    assert "pipe_test.cc: is not a plain file" in errors
    assert sorted(contents(tmp_path / "out")) == ["mixed_test.yaml", "onnxruntime-blocks.txt"]


def test_includes_do_not_leave_the_checkout(checkout, tmp_path):
    (tmp_path / "outside.h").write_text("const float k = 1;")
    source = f'#include "{tmp_path}/outside.h"' + identity_test(data="{k}")
    (checkout / HOME / "mixed_test.cc").write_text(source)
    assert run(checkout, tmp_path / "out") == 1


@pytest.mark.parametrize("kind", ["foreign", "edited", "link"])
def test_a_rerun_never_damages_a_file_it_did_not_write(checkout, tmp_path, capsys, kind):
    out, spec = tmp_path / "out", tmp_path / "out/mixed_test.yaml"
    assert run(checkout, out) == run(checkout, out) == 0
    if kind == "link":
        spec.symlink_to(spec.rename(out / "kept.yaml"))
    else:
        spec.write_text((spec.read_text() if kind == "edited" else "") + "# mine\n")
    before = contents(out)
    (checkout / HOME / "mixed_test.cc").write_text(identity_test(data="{3}"))
    assert run(checkout, out) == 2
    assert "mixed_test.yaml was edited" in capsys.readouterr().err
    assert contents(out) == before


def test_a_rerun_removes_its_own_stale_spec(checkout, tmp_path):
    run(checkout, tmp_path / "out")
    (tmp_path / "out/notes.yaml").write_text("mine")
    (checkout / HOME / "mixed_test.cc").write_text(identity_test("mangle(v);"))
    assert run(checkout, tmp_path / "out") == 1
    assert sorted(contents(tmp_path / "out")) == ["notes.yaml", "onnxruntime-blocks.txt"]


def test_files_that_share_a_name_get_specs_of_their_own(checkout, tmp_path):
    (checkout / HOME / "nn").mkdir()
    (checkout / HOME / "nn/mixed_test.cc").write_text(identity_test(data="{3}"))
    run(checkout, tmp_path / "out")
    assert len(list((tmp_path / "out").glob("*.yaml"))) == 2


@pytest.mark.parametrize(
    ("name", "spelled"),
    [
        (b"caf\xe9_test.cc", r"caf\xe9_test.cc"),
        (b"gr\xf6\xdfe/a_test.cc", r"gr\xf6\xdfe/a_test.cc"),
        (b"a\n\x1b[2J_test.cc", r"a\n\x1b[2J_test.cc"),
        ("café: #1_test.cc".encode(), "café: #1_test.cc"),
    ],
)
def test_any_file_name_gives_a_spec_that_reads(checkout, tmp_path, capsys, name, spelled):
    file = checkout / HOME / os.fsdecode(name)
    file.parent.mkdir(exist_ok=True)
    (checkout / HOME / "mixed_test.cc").rename(file)
    file.write_text(file.read_text() + "TEST(A, B) { int = ; }")
    git(checkout, "init", "-q")
    git(checkout, "add", ".")
    git(checkout, "commit", "-qm", "Add tests")
    out = tmp_path / os.fsdecode(b"\xe9\x07")
    assert run(checkout, out) == run(file, out) == 0
    (spec,) = out.glob("*.yaml")
    source = next(read_spec(spec)).source
    assert (source.file, source.commit) == (f"{HOME}/{spelled}", git(checkout, "rev-parse", "HEAD"))
    assert f"{spelled}:2: Suite.Case" in (out / "onnxruntime-blocks.txt").read_text()
    assert run(file / "absent", out) == 2
    printed, errors = capsys.readouterr()
    assert errors.count(spelled) == 3
    assert (printed + errors).replace("\n", "").isprintable()


@pytest.mark.parametrize("name", [b"caf\xe9", b"a\x1b\x7f\xc2\x85\xef\xbf\xbf", b""])
def test_any_test_name_or_commit_gives_a_spec_that_reads(checkout, tmp_path, name):
    source = identity_test().encode().replace(b"TEST(Suite, Case)", b'TEST_CASE("%s")' % name)
    (checkout / HOME / "mixed_test.cc").write_bytes(source)
    assert run(checkout, tmp_path / "out", "--commit", "v" + os.fsdecode(name)) == 0
    (case,) = read_spec(tmp_path / "out/mixed_test.yaml")
    assert (case.id + case.source.test + case.source.commit).isprintable()


@pytest.mark.parametrize("literal", ['"café"', 'R"(café)"'])
def test_a_string_that_is_not_utf8_gives_no_case(checkout, tmp_path, capsys, literal):
    file, out = checkout / HOME / "mixed_test.cc", tmp_path / "out"
    source = identity_test(data=f"{{{literal}}}", dtype="std::string")
    file.write_text(source, encoding="utf-8")
    assert run(checkout, out) == 0
    assert next(read_spec(out / "mixed_test.yaml")).inputs[0].values.tolist() == ["café"]
    file.write_text(source, encoding="latin-1")
    assert run(checkout, out) == 1
    assert "has a string that is not UTF-8" in capsys.readouterr().out


def test_an_id_does_not_depend_on_how_an_accent_is_stored(tmp_path):
    for name in ("caf\xe9", "cafe\u0301"):
        (case,) = imported(tmp_path, "onnxruntime", identity_test(name=name), f"{name}.cc").cases
        assert case.id == "onnxruntime/caf_/Suite.caf_"


def test_latin1_outside_the_data_changes_no_case(checkout, tmp_path):
    source = identity_test('SCOPED_TRACE("Größe"); std::cout << "é"; EXPECT_EQ(1, 1) << "é"; // é')
    for encoding in ("utf-8", "latin-1"):
        (checkout / HOME / "mixed_test.cc").write_text(source, encoding=encoding)
        assert run(checkout, tmp_path / encoding) == 0
    assert contents(tmp_path / "utf-8") == contents(tmp_path / "latin-1")


@pytest.mark.parametrize("name", ["mixed_test.yaml", "onnxruntime-blocks.txt"])
@pytest.mark.parametrize("make", [os.mkdir, os.mkfifo, partial(os.symlink, "absent"), Path.touch])
def test_anything_in_the_way_stops_the_import(checkout, tmp_path, name, make):
    (out := tmp_path / "out").mkdir()
    make(out / name)
    before = (out / name).lstat().st_ino
    assert run(checkout, out) == 2
    assert [path.lstat().st_ino for path in out.iterdir()] == [before]


def test_an_edited_spec_outlives_its_source(checkout, tmp_path):
    spec = tmp_path / "out/mixed_test.yaml"
    run(checkout, spec.parent)
    spec.write_text(edited := spec.read_text() + "# mine\n")
    (checkout / HOME / "mixed_test.cc").write_text(identity_test("mangle(v);"))
    assert run(checkout, spec.parent) == 1
    assert spec.read_text() == edited


def test_a_rerun_keeps_modes_and_names_specs_that_it_did_not_renew(checkout, tmp_path, capsys):
    out = tmp_path / "out"
    run(checkout, out)
    (out / "onnxruntime-blocks.txt").chmod(0o600)
    (checkout / HOME / "mixed_test.cc").rename(checkout / HOME / "moved_test.cc")
    run(checkout, out)
    assert "keeps specs of an earlier import: mixed_test.yaml\n" in capsys.readouterr().out
    assert (out / "onnxruntime-blocks.txt").stat().st_mode & 0o777 == 0o600


def test_bad_usage(checkout, tmp_path, capsys):
    out = str(tmp_path / "out")
    assert main(["import", "timvx", str(checkout), "--out", out]) == 2
    assert main(["import", "armnn", str(checkout), "--out", out]) == 2
    assert run(tmp_path / "absent", out) == 2
    errors = capsys.readouterr().err
    assert "did you mean 'tim-vx'" in errors
    assert "no file named *Test.cpp" in errors
    assert "no such file or folder" in errors
    assert not (tmp_path / "out").exists()
