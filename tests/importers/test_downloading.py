import os
import re
import shutil
import signal
import subprocess
import sys
import threading
from dataclasses import replace
from pathlib import Path

import psutil
import pytest
from git_repositories import GitServer, commit_files, git
from imported_sources import identity_test

from opconform.cli import main
from opconform.importers.dialects import DIALECTS
from opconform.importers.repository import repository_at
from opconform.model.errors import UsageError
from opconform.spec.reader import read_spec

TEST_FILE = "onnxruntime/test/providers/cpu/copy_test.cc"
HEADER = "onnxruntime/test/common/values.h"
OUT = Path("imported/onnxruntime")


@pytest.fixture(autouse=True)
def project(tmp_path, monkeypatch):
    """The repository of the dialect's pin, whose HEAD is one commit further."""
    folder = tmp_path / "project"
    source = '#include "test/common/values.h"' + identity_test(data="{k}")
    files = {TEST_FILE: source, HEADER: "const float k = 1;\n", "LICENSE": "", "docs/big.md": "x"}
    pinned = commit_files(folder, files)
    commit_files(folder, {HEADER: "const float k = 2;\n"})
    dialect = DIALECTS["onnxruntime"]
    pin = replace(dialect.pin, repository=str(folder), commit=pinned)
    monkeypatch.setitem(DIALECTS, "onnxruntime", replace(dialect, pin=pin))
    monkeypatch.setenv("OPCONFORM_CACHE", str(tmp_path / "cache"))
    monkeypatch.setenv("GIT_ALLOW_PROTOCOL", "file:http")
    monkeypatch.setenv("GIT_CONFIG_GLOBAL", str(tmp_path / "gitconfig"))
    monkeypatch.setenv("GIT_CONFIG_NOSYSTEM", "1")
    monkeypatch.setenv("no_proxy", "*")
    monkeypatch.chdir(tmp_path)
    return folder


@pytest.fixture
def server(project):
    git(project, "config", "uploadpack.allowFilter", "true")
    with GitServer(project.parent) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,)).start()
        yield server
        server.answering.set()
        server.shutdown()


def run(*words):
    return main(["import", "onnxruntime", *map(str, words)])


def start(server, project):
    words = ["--from", f"http://{server.host}/project", "--commit", head(project)]
    command = [sys.executable, "-m", "opconform", "import", "onnxruntime", *words]
    return subprocess.Popen(
        command,
        stdout=subprocess.DEVNULL,
        stderr=subprocess.PIPE,
        text=True,
    )


def head(project):
    return git(project, "rev-parse", "HEAD")


def pinned():
    return DIALECTS["onnxruntime"].pin.commit


def written():
    """The one case's value, and what it credits."""
    (case,) = read_spec(OUT / "copy_test.yaml")
    return case.inputs[0].values.item(), case.source.url, case.source.commit


def cached():
    """Whatever is stored, whole or not."""
    return [path for path in Path("cache").glob("sources/*/*") if path.name != "lock"]


def script(path, body):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(f"#!/bin/sh\n{body}\n")
    path.chmod(0o755)
    return path


def configure(name, value):
    git(".", "config", "--file", "gitconfig", name, str(value))


def test_one_command_imports_the_pinned_commit(project, capsys):
    assert run() == 0
    assert written() == (1, str(project), pinned())
    printed, told = capsys.readouterr()
    assert f"Downloading the tests of ONNX Runtime at {pinned()} from {project}" in told
    assert printed.endswith("opconform run imported/onnxruntime\n")
    assert main(["run", str(OUT), "-b", "reference"]) == 0
    (folder,) = cached()
    files = {str(path.relative_to(folder)) for path in folder.rglob("[!.]*") if path.is_file()}
    assert files == {TEST_FILE, HEADER, "LICENSE"}


@pytest.mark.parametrize("over_http", [False, True])
def test_neither_history_nor_other_files_are_downloaded(project, server, over_http):
    if not over_http:
        git(project, "config", "--unset", "uploadpack.allowFilter")
    for name in ("HEAD:docs/big.md", "HEAD~:" + HEADER, "HEAD~^{tree}"):
        remove_object(project, name)
    source = f"http://{server.host}/project" if over_http else project
    assert run("--from", source, "--commit", "main") == 0
    assert written() == (2, str(source), head(project))


def remove_object(project, name):
    digits = git(project, "rev-parse", name)
    (project / ".git/objects" / digits[:2] / digits[2:]).unlink()


def test_a_server_that_cannot_filter_still_serves(project, server):
    git(project, "config", "uploadpack.allowFilter", "false")
    assert run("--from", f"http://{server.host}/project") == 0
    assert written()[0] == 1


def test_a_mirror_and_a_full_checkout_give_the_same_specs(project):
    shutil.copytree(project, "mirror")
    git("mirror", "checkout", "-q", pinned())
    assert run() == run("--from", "mirror", "--out", "a") == run("mirror", "--out", "b") == 0
    assert len({Path(out, "copy_test.yaml").read_bytes() for out in (OUT, "a", "b")}) == 1


@pytest.mark.parametrize("name", ["HEAD", "main", "v1", "{}", "upper"])
def test_a_fork_is_credited_with_the_hash_of_what_was_named(project, name):
    fork = Path(shutil.copytree(project, project.with_name("my fork")))
    commit = commit_files(fork, {HEADER: "const float k = 3;"})
    git(fork, "tag", "-am", "A release", "v1")
    revision = commit.upper() if name == "upper" else name.format(commit)
    assert run("--from", "my fork", "--commit", revision) == 0
    assert written() == (3, str(fork), commit)


def test_a_branch_is_looked_up_each_time(project):
    assert run("--commit", "main") == 0
    commit = commit_files(project, {HEADER: "const float k = 3;"})
    assert run("--commit", "main") == run("--commit", "main") == 0
    assert written() == (3, str(project), commit)


def test_a_second_run_needs_neither_the_source_nor_git(project, monkeypatch, capsys):
    assert run() == 0
    shutil.rmtree(project)
    shutil.rmtree(OUT)
    monkeypatch.setenv("PATH", "")
    assert run() == run("--commit", pinned()[:8]) == 0
    assert written() == (1, str(project), pinned())
    assert "downloaded earlier" in capsys.readouterr().err


@pytest.mark.parametrize("damage", [Path.unlink, lambda path: path.write_text("float k = 9;")])
def test_a_damaged_download_is_replaced(damage):
    assert run() == 0
    damage(cached()[0] / HEADER)
    assert run() == 0
    assert written()[0] == 1
    assert len(cached()) == 1


def test_without_git_a_checkout_still_imports(project, monkeypatch, capsys):
    monkeypatch.setenv("PATH", "")
    assert run() == 2
    assert "needs git" in capsys.readouterr().err
    assert run(project) == 0


@pytest.mark.parametrize(
    ("words", "message"),
    [
        (["--from", "absent"], "does not appear to be a git repository"),
        (["--from", "http://{}/absent"], "not found"),
        (["--from", "other"], "lacks the pinned commit, choose one: --commit HEAD"),
        (["--from", "other", "--commit", "HEAD"], "has no *test.cc in onnxruntime/test/"),
        (["--commit", "1" * 40], "could not download the tests of ONNX Runtime at 1111"),
        (["--commit", "v9"], "remote ref v9"),
        (["--commit", "1234abcd"], "give all 40 digits"),
    ],
)
def test_a_failed_download_says_why_and_leaves_nothing(server, capsys, monkeypatch, words, message):
    monkeypatch.setenv("LC_ALL", "C")
    commit_files(Path("other"), {"README": ""})
    assert run(*(word.format(server.host) for word in words)) == 2
    assert message in capsys.readouterr().err
    assert cached() == []
    assert not OUT.parent.exists()


def test_a_download_that_lacks_a_file_is_not_kept(project, capsys):
    remove_object(project, f"{pinned()}:{HEADER}")
    assert run() == 2
    assert "could not download" in capsys.readouterr().err
    assert cached() == []


@pytest.mark.parametrize(
    ("words", "message"),
    [
        (["--from=--upload-pack=false"], "can't start with '-'"),
        (["--from="], "takes a repository's URL or path"),
        (["--commit=--upload-pack=false"], "takes a full hash, a tag or a branch"),
        (["--commit=main:other"], "takes a full hash"),
        (["--commit=refs/heads/*"], "takes a full hash"),
        (["--commit="], "takes a full hash"),
        (["project", "--from", "project"], "not both"),
        (["--out", "project/LICENSE/specs"], "LICENSE is not a folder that can be written"),
    ],
)
def test_bad_usage_is_refused_before_any_download(capsys, words, message):
    assert run(*words) == 2
    assert message in capsys.readouterr().err
    assert not Path("cache").exists()


def test_a_cache_that_cannot_be_written_is_named(capsys):
    Path("cache").write_text("")
    assert run() == 2
    assert "set OPCONFORM_CACHE" in capsys.readouterr().err


@pytest.mark.parametrize("interruption", [signal.SIGINT, signal.SIGKILL])
def test_an_interrupted_download_is_started_afresh(project, server, interruption):
    server.answering.clear()
    with start(server, project) as first:
        assert server.asked.wait(60)
        children = psutil.Process(first.pid).children(recursive=True)
        first.send_signal(interruption)
        told = first.communicate()[1]
    if interruption == signal.SIGINT:
        assert (first.returncode, cached()) == (130, [])
        assert told.endswith("opconform: interrupted\n")
        assert not children[0].is_running()
    else:
        os.killpg(children[0].pid, signal.SIGKILL)
    server.answering.set()
    assert run("--from", f"http://{server.host}/project", "--commit", head(project)) == 0
    assert written()[0] == 2
    assert [path.name for path in cached()] == [head(project)]


def test_two_imports_at_once_share_one_download(project, server):
    server.answering.clear()
    with start(server, project) as first:
        assert server.asked.wait(60)
        with start(server, project) as second:
            told = second.stderr.readline()
            server.answering.set()
            assert told.startswith("Waiting for another import")
            assert "downloaded earlier" in second.stderr.read()
        first.communicate()
    assert (first.returncode, second.returncode) == (0, 0)
    assert written()[0] == 2


@pytest.mark.parametrize("login", ["", "hunter2@"])
def test_git_never_asks_for_a_password(server, tmp_path, monkeypatch, capsys, login):
    server.login = "alice:secret"
    asker = script(tmp_path / "ask", f"touch {tmp_path}/asked")
    configure("core.askPass", asker)
    for name in ("GIT_ASKPASS", "SSH_ASKPASS"):
        monkeypatch.setenv(name, str(asker))
    monkeypatch.setenv("LC_ALL", "C")
    assert run("--from", f"http://{login}{server.host}/project") == 2
    told = capsys.readouterr().err
    assert re.search("terminal prompts disabled|unable to get password|Authentication fail", told)
    assert "hunter2" not in told
    assert not Path("asked").exists()


def test_ssh_has_no_terminal_to_ask_on(tmp_path, monkeypatch):
    ssh = script(tmp_path / "ssh", f"{sys.executable} -c 'import os; print(os.getsid(0))' >&3")
    monkeypatch.setenv("GIT_SSH_COMMAND", f"3>{tmp_path}/session {ssh}")
    monkeypatch.setenv("GIT_ALLOW_PROTOCOL", "ssh")
    assert run("--from", "git@127.0.0.1:project") == 2
    assert int(Path("session").read_text()) != os.getsid(0)


def test_stored_credentials_are_used(server):
    server.login = "alice:secret"
    configure("credential.helper", "!printf 'username=alice\\npassword=secret\\n' #")
    assert run("--from", f"http://{server.host}/project") == 0


def test_credentials_in_a_url_reach_only_the_server(project, server, tmp_path, capsys):
    server.login = "alice:hunter2/x"
    url = f"http://alice:hunter2%2Fx@{server.host}/project"
    assert run("--from", url, "--commit", "main") == 0
    assert written() == (2, f"http://{server.host}/project", head(project))
    assert run("--from", url, "--commit", "v9") == run(url) == 2
    for form in ("http://alice:hunter2@{}", "http://alice:x/hunter2@{}", "hunter2@{}"):
        assert run("--from", f"{form.format(server.host)}/project@") == 2
    assert run("--from", f"http://{server.host}/project?token=hunter2") == 2
    assert not re.search("alice|hunter2", "".join(capsys.readouterr()))
    for path in tmp_path.rglob("*"):
        assert "hunter2" not in path.name
        assert not path.is_file() or b"hunter2" not in path.read_bytes()


@pytest.mark.parametrize(
    ("address", "name"),
    [
        ("https://hunter2@example.invalid/a.git", "https://example.invalid/a.git"),
        ("https://me:p@hunter2@example.invalid:8/a", "https://example.invalid:8/a"),
        ("https://example.invalid/a?key=hunter2", "https://example.invalid/a"),
        ("ssh://git:hunter2@example.invalid/a", "ssh://example.invalid/a"),
    ],
)
def test_an_address_is_shown_without_its_credentials(address, name):
    repository = repository_at(address)
    assert repository.name == name
    for said in (address, address.partition("p@")[2], repr(repository)):
        assert "hunter2" not in repository.without_secrets(said)


@pytest.mark.parametrize("address", ["me:hunter2@example.invalid/a", "hunter2@example.invalid/a"])
def test_an_address_without_its_scheme_is_not_repeated(address):
    with pytest.raises(UsageError, match="not of the form") as refusal:
        repository_at(address)
    assert "hunter2" not in str(refusal.value)


def test_no_hook_filter_submodule_or_link_takes_effect(project, tmp_path):
    module = "onnxruntime/test/module.h"
    inner = commit_files(tmp_path / "inner", {"inner.h": ""})
    (project / HEADER).with_name("link.h").symlink_to(tmp_path / "inner/inner.h")
    git(project, "add", ".")
    git(project, "update-index", "--add", "--cacheinfo", f"160000,{inner},{module}")
    modules = f'[submodule "m"]\npath = {module}\nurl = {tmp_path}/inner\n'
    commit_files(project, {".gitmodules": modules, ".gitattributes": "*.h filter=lfs eol=crlf\n"})
    for hook in ("post-checkout", "post-index-change", "reference-transaction"):
        program = script(tmp_path / "hooks" / hook, f"touch {tmp_path}/ran")
    configure("core.hooksPath", tmp_path / "hooks")
    configure("core.fsmonitor", program)
    configure("filter.lfs.smudge", program)
    configure("submodule.recurse", "true")
    configure("submodule.active", ".")
    assert run("--commit", "main") == 0
    (folder,) = cached()
    assert not Path("ran").exists()
    assert not any(path.is_symlink() or path.name == "inner.h" for path in folder.rglob("*"))
    assert (folder / HEADER).read_bytes() == b"const float k = 2;\n"


def test_an_import_from_a_hook_leaves_the_users_repository_alone(tmp_path, monkeypatch):
    def files():
        return {path: path.read_bytes() for path in mine.rglob("*") if path.is_file()}

    commit_files(mine := tmp_path / "mine", {"notes": "mine"})
    before = files()
    monkeypatch.setenv("GIT_DIR", str(mine / ".git"))
    monkeypatch.setenv("GIT_INDEX_FILE", str(mine / ".git/index"))
    monkeypatch.setenv("GIT_WORK_TREE", str(mine))
    assert run() == 0
    assert files() == before


@pytest.mark.parametrize("name", DIALECTS)
def test_each_pin_is_a_full_hash_and_covers_the_dialects_files(project, name):
    dialect = DIALECTS[name]
    assert re.fullmatch("[0-9a-f]{40}", dialect.pin.commit)
    (project / ".gitignore").write_text("\n".join(dialect.pin.paths))
    files = [f"{a}/{b.replace('*', 'x')}" for a in dialect.folders for b in dialect.files]
    assert git(project, "check-ignore", *files).splitlines() == files
