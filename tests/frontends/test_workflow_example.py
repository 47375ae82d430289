"""Runs the commands of the example GitHub Actions workflow, on the cases of one operator."""

import subprocess
from pathlib import Path

import yaml
from guides import users_environment

WORKFLOW = Path(__file__).parents[2] / "examples" / "github-actions" / "conformance.yml"


def test_the_workflow_fails_on_a_change_and_passes_once_that_is_recorded(tmp_path):
    steps = yaml.safe_load(WORKFLOW.read_text("utf-8"))["jobs"]["operators"]["steps"]
    run, report = (step["run"] for step in steps if step.get("run", "").startswith("opconform"))
    run += " --op Where --dtype float32"
    artifact = steps[-1]["with"]["path"]
    summary = tmp_path / "summary.md"
    environment = users_environment() | {"GITHUB_STEP_SUMMARY": str(summary)}

    def status(command):
        return subprocess.run(command, shell=True, cwd=tmp_path, env=environment).returncode

    (tmp_path / "baseline.yaml").write_text("format: 1\nbackends: {onnxruntime: []}\n")
    assert status(run) == 1
    assert status(report) == 0
    assert "32191" in summary.read_text("utf-8")
    assert (tmp_path / artifact / "index.html").exists()
    assert status(f"opconform baseline baseline.yaml {artifact} --update") == 0
    assert status(run) == 0
