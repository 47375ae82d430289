"""Runs the examples of docs/python.md and docs/graphs.md as they are printed."""

import re
from pathlib import Path

PAGE = Path(__file__).parents[2] / "docs" / "python.md"
GRAPHS = PAGE.with_name("graphs.md")
PLUGIN, API = re.findall(r"```python\n(.*?)```", PAGE.read_text("utf-8"), re.DOTALL)


def test_the_fixtures_example_passes(pytester):
    pytester.makepyfile(PLUGIN)
    pytester.runpytest_subprocess().assert_outcomes(passed=2)


def test_the_apis_example_runs_and_writes_nothing(pytester):
    script = pytester.makepyfile(example=API)
    ran = pytester.runpython(script)
    assert ran.ret == 0
    ran.stdout.fnmatch_lines(["0 Counter({'pass': *})", "generated/Abs/float32/* pass 0.0"])
    assert not list(pytester.path.glob("opconform*"))


def test_the_graphs_example_runs():
    example, _ = re.findall(r"```python\n(.*?)```", GRAPHS.read_text("utf-8"), re.DOTALL)
    exec(example, {})
