"""The Markdown to paste into a bug report."""

import math
import platform
import re
import shlex
import sys
import textwrap
from importlib.metadata import version

from opconform.definitions.loading import loaded_files
from opconform.definitions.names import full_name
from opconform.judging.mismatch import detail_of
from opconform.model.case import Case
from opconform.model.result import FAILING, Result, TensorSketch
from opconform.reports.graphs import culprits_of, explain_blame, graph_lines
from opconform.reports.wording import describe_severity, operator_flags, plain, verdict_of
from opconform.repro.plain.draft import NoScript
from opconform.repro.plain.writing import SCRIPT_NAME, PlainScript
from opconform.repro.runtime import Runtime

_SPEC_SHOWN = 4000
_OPS_IN_A_TITLE = 4
_VALUES_SHOWN = 8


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


def _input_line(name: str, tensor: TensorSketch) -> str:
    line = f"{name}: {tensor.dtype}{tensor.shape}"
    if not tensor.const:
        return line
    is_short = math.prod(tensor.shape) <= _VALUES_SHOWN
    return f"{line}, constant" + (f" {', '.join(tensor.first)}" if is_short else "")


def _outline(case: Case, result: Result) -> list[str]:
    """The graph, and what each run is fed."""
    lines = []
    if case.graph:
        first = detail_of(case, None, "")
        lines += [_input_line(tensor.name, tensor) for tensor in first.inputs if tensor]
        lines += graph_lines(first.graph, culprits_of(result))
        lines += [f"outputs: {', '.join(tensor.name for tensor in case.outputs if tensor)}", ""]
    for number in range(1, len(case.then) + 2) if case.then else ():
        inputs = enumerate(detail_of(case, None, "", number).inputs)
        fed = (_input_line(x.name or f"input {at}", x) for at, x in inputs if x and not x.const)
        has_failed = result.detail and result.detail.run == number
        lines.append(f"run {number} feeds {', '.join(fed)}" + ("  <- fails" if has_failed else ""))
    return lines


def _program_section(case: Case, result: Result) -> list[str]:
    if not (case.graph or case.then):
        return []
    heading = "## The graph" if case.graph else "## The runs"
    intro = ["The program is loaded once, for all of its runs."] if case.then else []
    # In the block, since it holds the author's names.
    blame = textwrap.wrap(explain_blame(result), 100)
    outline = "\n".join(_outline(case, result)).strip()
    return [heading, *intro, _block("\n".join([outline, "", *blame]))]


def _title(case: Case) -> str:
    ops = [re.sub(r"\W", "", op) for op in case.ops]
    rest = len(ops) - _OPS_IN_A_TITLE
    return ", ".join(ops[:_OPS_IN_A_TITLE]) + (f" and {rest} more" if rest > 0 else "")


def _operators(case: Case, opset: int) -> str:
    nodes = case.graph or (case,)
    standard = list(dict.fromkeys(node.op for node in nodes if not node.domain))
    others = dict.fromkeys(full_name(node.op, node.domain) for node in nodes if node.domain)
    them = "them" if len(standard) > 1 else "it"
    ours = f"{', '.join(standard)}, as ONNX defines {them} at opset {opset}" if standard else ""
    return "; ".join(filter(None, [ours, ", ".join(others)]))


def _own_operators_section(runtime: Runtime) -> list[str]:
    flags = operator_flags(file.as_given for file in loaded_files())
    if not flags:
        return []
    command = ["opconform", "run", "case.yaml", "-b", runtime.backend.text, *flags]
    return [
        "The scripts need no file of operators, but `case.yaml` takes its bounds from one. "
        "From the folder where this report was made, and with the path to `case.yaml` filled in:",
        _block(shlex.join(command)),
    ]


def bug_report(
    case: Case,
    result: Result,
    runtime: Runtime,
    script: PlainScript | NoScript,
    spec: str,
    was_shrunk: bool,
) -> str:
    backend = runtime.about
    facts = {
        "case": result.case + (" (shrunk)" if was_shrunk else ""),
        "operators" if len(case.ops) > 1 else "operator": _operators(case, result.opset),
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
    parts = [
        f"# {_title(case)}: {verdict_of(result)}",
        _block("\n".join(f"{key}: {value}" for key, value in facts.items() if value)),
        "## What happens",
        _block("\n".join(happened)),
        *_program_section(case, result),
        "## To reproduce",
        *_script_section(script, result),
        "## To check a build",
        *_checker_section(runtime),
        "## The case",
        _block(spec, "yaml") if len(spec) <= _SPEC_SHOWN else "See `case.yaml`.",
        *_own_operators_section(runtime),
    ]
    return "\n\n".join(parts) + "\n"
