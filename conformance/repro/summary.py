"""The Markdown to paste into a bug report."""

import platform
import re
from importlib.metadata import version

from opconform.model.result import BackendInfo, Result
from opconform.reports.wording import describe_severity, plain, verdict_of

_SPEC_SHOWN = 4000


def _block(text: str, language: str = "text") -> str:
    fence = "`" * max([3, *(len(run) + 1 for run in re.findall("`+", text))])
    return "\n".join([fence + language, *map(plain, text.strip().splitlines()), fence])


def bug_report(result: Result, backend: BackendInfo, spec: str, was_shrunk: bool) -> str:
    facts = {
        "case": result.case + (" (shrunk)" if was_shrunk else ""),
        "operator": f"{result.op}, as ONNX defines it at opset {result.opset}",
        "runtime": f"{backend.name} {backend.version}",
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
        "`python repro.py` in this folder needs only NumPy and the runtime. It exits 1 while the "
        "bug is there. The tensors that it feeds are in `inputs/`, and the wanted values, with the "
        "error allowed for each, in `expected/`.",
        "## The case",
        _block(spec, "yaml") if len(spec) <= _SPEC_SHOWN else "See `case.yaml`.",
    ]
    return "\n\n".join(parts) + "\n"
