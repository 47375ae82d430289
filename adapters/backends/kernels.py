import os
from collections.abc import Mapping

from opconform.adapters.adapter import RUNNERS, Adapter, Option


def _runner_options(options: Mapping[str, str]) -> dict[str, str]:
    from opconform.adapters.lowerings.kernel_calls import known_function_names

    file = os.path.abspath(os.path.expanduser(options["file"]))
    return {"file": file, "operators": " ".join(known_function_names())}


ADAPTER = Adapter(
    name="kernels",
    summary="a Python file of functions named after operators: -b ./kernels.py",
    lowering="opconform.adapters.lowerings.kernel_calls:lower",
    runner=RUNNERS / "kernels_runner.py",
    runner_options=_runner_options,
    options={"file": Option("the Python file", required=True, in_label=False)},
)
