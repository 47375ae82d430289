"""Follows docs/kernels.md as it is printed: saves each file, and runs each command."""

import os
import re
import subprocess
import sys
from pathlib import Path

GUIDE = (Path(__file__).parents[2] / "docs" / "kernels.md").read_text("utf-8")


def test_each_command_prints_what_the_guide_shows(tmp_path):
    path = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
    # Python would take a file that is saved twice in one second for unchanged.
    environment = {**os.environ, "PATH": path, "PYTHONDONTWRITEBYTECODE": "1", "COLUMNS": "200"}
    commands = 0
    for kind, text in re.findall(r"```(python|console)\n(.*?)```", GUIDE, re.DOTALL):
        if kind == "python":
            (tmp_path / text.split()[1]).write_text(text)
            continue
        for step in text.split("$ ")[1:]:
            command, *shown = step.splitlines()
            ran = subprocess.run(
                command, shell=True, cwd=tmp_path, env=environment, capture_output=True, text=True
            )
            for line in shown:
                assert f"\n{line.removesuffix('...')}" in f"\n{ran.stdout}", ran.stdout + ran.stderr
            commands += 1
    assert commands == GUIDE.count("\n$ ")
