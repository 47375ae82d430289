"""The writer for a file of kernels."""

from pathlib import Path
from typing import Any

from opconform.repro.plain.draft import Draft, block
from opconform.repro.plain.literals import call_source, list_source, number_source

# For functions that return several arrays, or those of another library, or views.
_ARRAYS = block("""
    def arrays(results):
        results = results if isinstance(results, (tuple, list)) else [results]
        results = [y.numpy(force=True) if hasattr(y, "detach") else y for y in results]
        results = [y.get() if hasattr(y, "get") else y for y in results]
        return [y if y is None else np.require(y, None, "CW") for y in results]
""")


def _argument(value: Any) -> str:
    if isinstance(value, list):
        return list_source(map(_argument, value))
    if isinstance(value, dict):
        return str(value["tensor"])
    return number_source(value) if isinstance(value, float) else repr(value)


def _statements(call: dict[str, Any]) -> list[str]:
    keywords = (f"{name}={_argument(value)}" for name, value in call["keywords"].items())
    start = f"results = kernels.{call['function']}"
    names = ", ".join(name or "_" for name in call["outputs"])
    return [
        call_source(start, *map(str, call["inputs"]), *keywords),
        f"{names}, *_ = arrays(results)",
    ]


def kernels(draft: Draft) -> None:
    """The program is one that `with_signatures_met` gave."""
    file = draft.options["file"]
    draft.setup += [
        f"sys.path.insert(0, {str(Path(file).resolve().parent)!r})",
        f"spec = importlib.util.spec_from_file_location({Path(file).stem!r}, {file!r})",
        "kernels = importlib.util.module_from_spec(spec)",
        "sys.modules.setdefault(spec.name, kernels)",
        "spec.loader.exec_module(kernels)",
        "",
        _ARRAYS,
        "",
    ]
    for name in draft.define_inputs():
        draft.feeding += draft.watch(repr(name), name)
    for call in draft.program.meta["calls"]:
        draft.calls += _statements(call)
    draft.reading.append(f"outputs = {list_source(name for name, _ in draft.program.outputs)}")
