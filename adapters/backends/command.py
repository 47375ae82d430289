import os
import shlex
from collections.abc import Mapping

from opconform.adapters.adapter import Adapter, Option
from opconform.model.errors import UsageError

_LOWERINGS = {
    "case": "opconform.adapters.lowerings.neutral:lower",
    "onnx": "opconform.adapters.lowerings.onnx_model:lower",
    "tflite": "opconform.adapters.lowerings.tflite:lower",
}
_PASSED_ON = "option."


def _command(options: Mapping[str, str]) -> list[str]:
    try:
        words = shlex.split(options["cmd"])
    except ValueError as error:
        raise UsageError(f"command: can't split cmd={options['cmd']}: {error}") from error
    if not words:
        raise UsageError("command: cmd names no program")
    # Only the program is known to be a path on this machine. A reproducer starts it from anywhere.
    program = os.path.expanduser(words[0])
    return [os.path.abspath(program) if os.sep in program else program, *words[1:]]


def _passed_on(options: Mapping[str, str]) -> dict[str, str]:
    return {
        key.removeprefix(_PASSED_ON): value
        for key, value in options.items()
        if key.startswith(_PASSED_ON)
    }


ADAPTER = Adapter(
    name="command",
    summary="any program that speaks the runner protocol, here or behind ssh or adb shell",
    lowering=lambda options: _LOWERINGS[options["form"]],
    runner=_command,
    runner_options=_passed_on,
    defaults={"jobs": "1"},
    options={
        "cmd": Option("the program and its arguments; no shell", required=True, in_label=False),
        "form": Option(
            "overrides the form that the runner asks for", default="case", choices=tuple(_LOWERINGS)
        ),
        f"{_PASSED_ON}*": Option("a setting for the runner, such as option.device=npu"),
    },
)
