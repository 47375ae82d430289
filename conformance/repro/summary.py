"""The Markdown to paste into a bug report."""

import platform
import re
import shlex
import sys
from importlib.metadata import version

from opconform.model.result import FAILING, Result
from opconform.reports.wording import describe_severity, plain, verdict_of
from opconform.repro.plain.draft import NoScript
from opconform.repro.plain.writing import SCRIPT_NAME, PlainScript
from opconform.repro.runtime import Runtime

_SPEC_SHOWN = 4000


def _block(text: str, language: str = "text") -> str:
    fence = "`" * max([3, *(len(run) + 1 for run in re.findall("`+", text))])
    return "\n".join([fence + language, *map(plain, text.strip().splitlines()), fence])


def _script_section(script: PlainScript | NoScript, result: Result) -> list[str]:
    if isinstance(script, NoScript):
        return ["There is no script in the runtime's own API:", _block(str(script))]
    attached = " and ".join(f"`{name}`" for name in script.files)
    reads = f" It reads {attached} from its own folder." if attached else ""
    if script.is_faithful:
        shows = "shows the fault" if result.status in FAILING else "passes, as the case does"
        intro = (
            f"This script, `{SCRIPT_NAME}`, {shows}.{reads} When it was run, it {script.ending}."
        )
        return [intro, _block(script.source, "python")]
    return [
        f"**`{SCRIPT_NAME}`, in the runtime's own API, does not show the result above**, so use "
        f"`repro.py`. When it was run, it {script.ending}:",
        _block(script.printed.strip() or "(it printed nothing)"),
    ]


def _checker_section(runtime: Runtime) -> list[str]:
    python = "python" if runtime.python == sys.executable else runtime.python
    return [
        "`repro.py` runs the case in a child process. It exits 1 while the bug is there, 0 once it "
        "is gone, and 2 if it can't tell. The tensors that it feeds are in `inputs/`, and the "
        "wanted values, with the error allowed for each, in `expected/`.",
        _block(f"run: {shlex.join([python, 'repro.py'])}\nneeds: {', '.join(runtime.needs)}"),
    ]


def bug_report(
    result: Result, runtime: Runtime, script: PlainScript | NoScript, spec: str, was_shrunk: bool
) -> str:
    backend = runtime.about
    facts = {
        "case": result.case + (" (shrunk)" if was_shrunk else ""),
        "operator": f"{result.op}, as ONNX defines it at opset {result.opset}",
        "runtime": runtime.title,
        "device": result.device or backend.device,
        "severity": describe_severity(result),
        "note": result.note,
        "options": ", ".join(f"{key}={value}" for key, value in backend.options.items()),
        "system": f"{platform.platform()}, Python {platform.python_version()}",
        "found by": ", ".join(f"{name} {version(name)}" for name in ("opconform", "onnx", "numpy")),
    }
    happened = [f"{verdict_of(result)}: {result.message}"]
    if result.detail and (mismatch := result.detail.mismatch):
        happened += [
            f"  {each.index}: got {each.got}, wanted {each.wanted}, allowed {each.allowed}"
            for each in mismatch.samples
        ]
    if result.detail and result.detail.stderr:
        happened += ["", result.detail.stderr]
    op = re.sub(r"\W", "", result.op)
    parts = [
        f"# {op}: {verdict_of(result)}",
        _block("\n".join(f"{key}: {value}" for key, value in facts.items() if value)),
        "## What happens",
        _block("\n".join(happened)),
        "## To reproduce",
        *_script_section(script, result),
        "## To check a build",
        *_checker_section(runtime),
        "## The case",
        _block(spec, "yaml") if len(spec) <= _SPEC_SHOWN else "See `case.yaml`.",
    ]
    return "\n\n".join(parts) + "\n"
