"""Phrases that every format shares."""

import re
import shlex
from collections.abc import Iterable

from opconform.model.result import BackendInfo, Element, Header, Result, Severity

BUNDLED_SUITES = frozenset({"upstream", "ops", "generated", "onnx", "graphs", "contrib", "quick"})
MODEL_PREFIX = "model/"  # of the ids of whole models, and of their nodes that were tried alone

CHANGES = {
    "new": "new failure",
    "changed": "fails differently",
    "lost": "no longer judged",
    "fixed": "now passes",
}
SEVERITY_WORDS: dict[Severity, str] = {
    "ordinary": "wrong on ordinary values",
    "special": "wrong only on NaN, infinity, -0 or empty tensors",
    "slight": "slightly inaccurate",
    "invalid": "mishandles invalid input",
}
# What C++ runtimes put before their reason: an error's number, a source line and its function.
_PREAMBLE = re.compile(
    r"^\w+: \[ONNXRuntimeError\] : \d+ : \w+ : "
    r"|(?<!\S)/\S{1,200}\.(?:cc|cpp|cu|h|hpp):\d+ [^()]{0,300}::[^():]{1,200}"
    r"\((?:[^()]|\([^()]*+\))*+\)(?: const)?(?: \[with [^\]]*+\])? "
)


def plain(text: str) -> str:
    """One line in which control characters are spelled out, so nothing can act on them."""
    if text.isprintable():
        return text
    return "".join(char if char.isprintable() else ascii(char)[1:-1] for char in text)


def shorten(text: str, limit: int) -> str:
    """A message as one line of at most `limit` characters."""
    line = " ".join(text.split())
    return line if len(line) <= limit else line[: limit - 3] + "..."


def gist(message: str) -> str:
    """For a place that has room only for the start of a runtime's message."""
    return _PREAMBLE.sub("", message) or message


def count_of(count: int, noun: str) -> str:
    return f"{count:,} {noun}" + ("" if count == 1 else "s")


def verdict_of(result: Result) -> str:
    return f"{result.status} ({result.kind})" if result.kind else result.status


def describe_severity(result: Result) -> str:
    """Empty for a result that has none."""
    return SEVERITY_WORDS[result.severity] if result.severity else ""


def describe_change(result: Result) -> str:
    """Its message, after what the baseline expects in its place."""
    expected = result.expected and f"the baseline expects {result.expected}"
    return "; now ".join(filter(None, (expected, gist(result.message))))


def baseline_headline(header: Header, changed: int) -> str:
    if all(each.label in header.baseline_outcome.first_for for each in header.backends):
        return "Recorded a first baseline"
    written = ", now written to it" if changed and header.baseline_outcome.update else ""
    return f"{count_of(changed, 'change')} from the baseline{written}"


def describe_element(element: Element) -> str:
    return f"{element.index}: got {element.got}, wanted {element.wanted}, allowed {element.allowed}"


def describe_worst(result: Result) -> str:
    """The worst element of a result whose values are wrong, else ""."""
    mismatch = result.detail.mismatch if result.detail else None
    if mismatch is None:
        return ""
    return f"worst at output {mismatch.output} {describe_element(mismatch.worst)}"


def describe_setup(backend: BackendInfo) -> str:
    """Version, device and precision: what a score can't be read without."""
    facts = [
        backend.version if backend.label == backend.name else f"{backend.name} {backend.version}"
    ]
    facts.append(backend.device)
    if "precision" in backend.options:
        facts.append(f"judged at precision={backend.options['precision']}")
    return ", ".join(filter(None, facts))


def repro_command(result: Result, backend: BackendInfo, run: Header) -> str:
    target = ["-b", backend.spec or backend.label, *operator_flags(run.operators)]
    path = f"./{result.suite}" if result.suite.startswith("-") else result.suite
    if result.model:
        return _command("model", path, *result.model.arguments, *target)
    # An .onnx file that the run was given is an ordinary suite, not one cut out of a model.
    is_cut_out = result.case.startswith(MODEL_PREFIX) and result.suite not in run.suites
    if is_cut_out and path.endswith(".onnx"):
        return _command("model", path, "--inputs", f"{path.removesuffix('.onnx')}.npz", *target)
    words = [*target, "--out", "repro"]
    if result.suite and result.suite not in BUNDLED_SUITES:
        words += ["--suite", path]
    if run.seed:
        words += ["--seed", str(run.seed)]
    if run.strict:
        words.append("--strict")
    case = f"--case={result.case}" if result.case.startswith("-") else result.case
    return _command("repro", case, *words)


def operator_flags(files: Iterable[str]) -> list[str]:
    return [f"--operators={file}" for file in files]


def _command(*words: str) -> str:
    return " ".join(map(_shell_word, ["opconform", *words]))


def _shell_word(word: str) -> str:
    """Control characters are never printed, so they go as escapes that the shell reads back."""
    if word.isprintable():
        return shlex.quote(word)
    raw = word.encode(errors="surrogateescape")
    spelled = (chr(at) if 32 <= at < 127 and at not in b"\\'" else f"\\{at:03o}" for at in raw)
    return f"$'{''.join(spelled)}'"
