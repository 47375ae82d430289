"""The writer for JAX."""

from typing import Any

from opconform.repro.plain.draft import Draft
from opconform.repro.plain.literals import call_source, indented, list_source, number_source


def _argument(value: Any) -> str:
    if isinstance(value, list | tuple):
        return f"({', '.join(map(_argument, value))}{',' if len(value) == 1 else ''})"
    if not isinstance(value, dict):
        return number_source(value) if isinstance(value, float) else repr(value)
    ((kind, text),) = value.items()
    if kind == "float":
        return number_source(float(text))
    return f"jax.{text}" if kind == "function" else str(text)


def _statement(call: dict[str, Any]) -> str:
    path, arguments = call["function"], [*map(_argument, call["args"])]
    if path == "item":
        return f"{call['result']} = {arguments[0]}[{arguments[1]}]"
    function = "np.array" if path == "scalar" else f"jax.{path}"
    if path == "apply":
        function, *arguments = arguments
    if path.startswith("at."):
        array, index, *arguments = arguments
        function = f"{array}.at[{index}]{path.removeprefix('at')}"
    arguments += [f"{key}={_argument(each)}" for key, each in call["kwargs"].items()]
    return call_source(f"{call['result']} = {function}", *arguments, indent=4)


def jax(draft: Draft) -> None:
    platform, _, index = draft.options["device"].partition(":")
    draft.environment["JAX_PLATFORMS"] = platform
    if platform == "cpu":
        draft.environment["PJRT_NPROC"] = draft.options["threads"]
    else:
        draft.environment["ENABLE_RUNTIME_UPTIME_TELEMETRY"] = "0"
    draft.imports.append("import jax")
    if draft.options["math"] == "full":
        draft.setup += [
            'jax.config.update("jax_enable_x64", True)',
            'jax.config.update("jax_default_matmul_precision", "highest")',
        ]
    if index:
        device = f"jax.local_devices()[{int(index)}]"
        draft.setup.append(f'jax.config.update("jax_default_device", {device})')
    draft.setup.append("")
    names = ", ".join(draft.define_inputs())
    draft.setup += [
        "@jax.jit",
        f"def compute({names}):",
        *(indented(_statement(call)) for call in draft.program.meta["calls"]),
        f"    return {list_source(name for name, _ in draft.program.outputs)}",
    ]
    draft.calls.append(f"outputs = jax.block_until_ready(compute({names}))")
