"""What describes a backend, and what a lowering makes of a case."""

import json
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from opconform.adapters.limits import Limits
from opconform.model.case import Case
from opconform.model.dtypes import Array, name_of
from opconform.model.result import Route

RUNNERS = Path(__file__).parent / "runners"

# For `Adapter.lowering`. Users' packages have these strings written out, so they must keep working.
ONNX_LOWERING = "opconform.adapters.lowerings.onnx_model:lower"
TFLITE_LOWERING = "opconform.adapters.lowerings.tflite:lower"
CASE_LOWERING = "opconform.adapters.lowerings.neutral:lower"

# The tensors that one run of a program is given, by name.
Feeds = Sequence[tuple[str, Array]]


class NoLowering(Exception):
    """The case has no faithful form for this runtime, so it is skipped."""


@dataclass(frozen=True, eq=False, kw_only=True)
class Program:
    """A case in the form that a runtime takes."""

    form: str  # such as "onnx" or "tflite"
    payload: bytes = b""  # the model, for forms that have one
    meta: Mapping[str, Any] = field(default_factory=dict)  # plain JSON for the runner
    inputs: Feeds = ()  # those of its first run
    outputs: Sequence[tuple[str, str]] = ()  # the name and dtype of each tensor to fetch
    route: Route = "native"
    opset: int | None = None  # as run, where that differs from the case's
    note: str = ""  # what a reader of the result must know, such as that float16 was widened

    def differs_only_in_feeds(self, other: "Program") -> bool:
        """Whether this program, once loaded, can take the other's `inputs`.

        Their shapes may differ, since a program that fixes those has them in `payload` or `meta`.
        """
        return self._without_feeds() == other._without_feeds()

    def _without_feeds(self) -> dict[str, object]:
        return vars(self) | {
            # As the runner reads it: Python holds 0, 0.0 and -0.0 equal.
            "meta": json.dumps(self.meta, sort_keys=True),
            "inputs": [(name, name_of(values.dtype)) for name, values in self.inputs],
            "outputs": list(self.outputs),
        }


# It gets the case without its goldens: each output has a dtype, a shape and perhaps `quant`.
# In a case that expects an error, an output's shape may be None.
Lowering = Callable[[Case], Program]


@dataclass(frozen=True)
class Option:
    help: str
    default: str | None = None
    choices: tuple[str, ...] = ()
    required: bool = False
    in_label: bool = True  # False for paths and commands, which differ from machine to machine


@dataclass(frozen=True, kw_only=True)
class Adapter:
    """A backend. The host imports this, so defining it must not import the runtime."""

    name: str
    summary: str
    # "module:function" of a `Lowering`, imported when first needed; or a function that picks one
    # from the options. Backends that name the same one share its work. Where there is an option
    # `form` and the user gives none, the runner may name one of its choices when it is ready.
    lowering: str | Callable[[Mapping[str, str]], str]
    # A Python file that defines `Runner`, or a function from the options to a command line.
    runner: Path | Callable[[Mapping[str, str]], Sequence[str]]
    install: str = ""  # the command that installs the runtime
    # Any one of these Python distributions means that it is installed.
    distributions: tuple[str, ...] = ()
    # A name that ends in ".*" takes every option with that prefix.
    options: Mapping[str, Option] = field(default_factory=dict)
    # Other defaults for the options that every backend takes, such as `jobs` and `python`.
    defaults: Mapping[str, str] = field(default_factory=dict)
    # Variables for the runner's environment, from the options; the user's own settings win.
    environment: Callable[[Mapping[str, str]], Mapping[str, str]] = lambda _: {}
    # Turns the backend's own options into those that its runner is started with.
    runner_options: Callable[[Mapping[str, str]], Mapping[str, str]] = lambda options: options
    # Where `distributions` can't tell: gives the installed version, or None.
    probe: Callable[[], str | None] | None = None
    limits: Limits = field(default_factory=Limits)
    # From the options that were given, the defaults for a whole model: those with which the
    # runtime's users get it, where ours are more exact.
    deployed: Callable[[Mapping[str, str]], Mapping[str, str]] = lambda _: {}


def takes_graphs(lowering: Lowering) -> Lowering:
    """Marks a lowering that reads `case.graph`. For any other, a graph is skipped."""
    vars(lowering)["takes_graphs"] = True
    return lowering
