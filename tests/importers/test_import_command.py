import os
import subprocess

import pytest
from imported_sources import identity_test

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
    def git(*words):
        identity = ["-c", "user.name=test", "-c", "user.email=test@example.invalid"]
        isolated = {**os.environ, "GIT_CONFIG_GLOBAL": os.devnull}
        return subprocess.check_output(["git", "-C", checkout, *identity, *words], env=isolated)

    def credit(*more):
        run(checkout / HOME / "mixed_test.cc", tmp_path / "out", *more)
        return next(read_spec(tmp_path / "out/mixed_test.yaml")).source

    git("init", "-q")
    git("add", ".")
    git("commit", "-qm", "Add tests")
    source = credit()
    assert source.commit == git("rev-parse", "HEAD").decode().strip()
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
