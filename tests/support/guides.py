"""Follows a page of the manual as it is printed: saves each file, and runs each command."""

import os
import re
import subprocess
import sys
from pathlib import Path

DOCS = Path(__file__).parents[2] / "docs"


def users_environment():
    path = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
    # Python would take a file that is saved twice in one second for unchanged.
    return {**os.environ, "PATH": path, "PYTHONDONTWRITEBYTECODE": "1", "COLUMNS": "200"}


def follow(page, folder):
    """A `python` or `yaml` block is a file, which its first line names in a comment.

    In a `console` block, each line under a command must begin some line of its output. A line
    may end in `...` to tell the reader that it goes on.
    """
    guide = (DOCS / page).read_text("utf-8")
    commands = status = 0
    for kind, text in re.findall(r"```(python|yaml|console)\n(.*?)```", guide, re.DOTALL):
        if kind != "console":
            (folder / text.split()[1]).write_text(text)
            continue
        for step in text.split("$ ")[1:]:
            command, *shown = step.splitlines()
            ran = subprocess.run(
                f"(exit {status}); {command}",  # so that `echo $?` works
                shell=True,
                cwd=folder,
                env=users_environment(),
                stdout=subprocess.PIPE,
                stderr=subprocess.STDOUT,
                text=True,
            )
            for line in shown:
                assert f"\n{line.removesuffix('...')}" in f"\n{ran.stdout}", ran.stdout
            commands, status = commands + 1, ran.returncode
    assert commands == guide.count("\n$ ")
