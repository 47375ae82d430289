"""Installs examples/plugin_backend, and uses it as its author would."""

import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

EXAMPLE = Path(__file__).parents[2] / "examples" / "plugin_backend"

pytestmark = pytest.mark.slow


@pytest.fixture(scope="module")
def cli(tmp_path_factory):
    folder = tmp_path_factory.mktemp("plugin")
    source = shutil.copytree(EXAMPLE, folder / "source")  # building litters it
    offline = "--no-index", "--no-deps", "--no-build-isolation", "--disable-pip-version-check"
    pip = sys.executable, "-m", "pip", "install", "--quiet", *offline
    subprocess.run([*pip, "--target", folder / "site", source], check=True)
    environment = {**os.environ, "PYTHONPATH": str(folder / "site")}

    def call(*words):
        command = [sys.executable, "-m", "opconform", *words]
        return subprocess.run(command, env=environment, cwd=folder, capture_output=True, text=True)

    return call


def test_it_is_listed_with_its_options(cli):
    listing = cli("backends", "libm").stdout
    assert "installed" in listing
    assert "library=" in listing


def test_its_cases_are_judged(cli, tmp_path):
    ops = [f"--op={op}" for op in ("Exp", "Round", "Abs", "Add")]
    ended = cli("run", "ops", *ops, "-b", "libm", "--jobs", "1", "--out", tmp_path)
    assert ended.returncode == 0, ended.stdout + ended.stderr
    _, *results = map(json.loads, (tmp_path / "results.jsonl").read_text().splitlines())
    passed = {(each["op"], each["route"]) for each in results if each["status"] == "pass"}
    assert passed == {("Exp", "native"), ("Round", "native"), ("Abs", "native")}
    assert {each["status"] for each in results if each["op"] == "Add"} == {"skip"}
    assert "unsupported" in {each["status"] for each in results}


def test_a_missing_runtime_is_bad_usage(cli):
    ended = cli("run", "upstream", "-b", "libm:library=/no/such/libm.so")
    assert ended.returncode == 2
    assert "/no/such/libm.so" in ended.stderr
