"""What a runtime's writer fills in."""

import re
import textwrap
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field

import numpy as np

from opconform.adapters import Feeds, Program
from opconform.adapters.runners.protocol import Tensor
from opconform.model.dtypes import Array, name_of
from opconform.repro.plain.literals import array_source, dtype_source, is_uniform, numpy_has

TENSORS_NAME = "tensors.npz"
MOST_INLINE = 128
_ARGUMENTS_OF_SAVEZ = ("file", "allow_pickle")

# A script that uses one of these names gets its import. The standard library's come first.
_IMPORTS = {
    "base64": "import base64",
    "ctypes": "import ctypes",
    "importlib": "import importlib.util",
    "os": "import os",
    "pkgutil": "import pkgutil",
    "sys": "import sys",
    "tempfile": "import tempfile",
    "HERE": "from pathlib import Path",
    "ml_dtypes": "import ml_dtypes",
    "np": "import numpy as np",
    "onnx": "import onnx",
    "helper": "from onnx import helper",
    "numpy_helper": "from onnx import numpy_helper",
}


class NoScript(Exception):
    """This backend has no plain script, for the reason given."""


@dataclass
class Draft:
    """The sections hold source, and come in this order.

    A user's text goes into them only through `repr`. A program's names become variables only
    where a lowering made them up.
    """

    program: Program
    options: Mapping[str, str]  # the runner's, with defaults
    device: str  # as the runner named it
    python: str  # the interpreter that has the runtime
    later: Sequence[Feeds] = ()  # the inputs of each further run
    is_watching: bool = False  # for the runtime to change what is its caller's
    # Set before the runtime is imported.
    environment: dict[str, str] = field(default_factory=dict)
    imports: list[str] = field(default_factory=list)
    setup: list[str] = field(default_factory=list)
    # The runtime's own work, once and then for each run: what raises here counts as a refusal.
    loading: list[str] = field(default_factory=list)
    calls: list[str] = field(default_factory=list)
    feeding: list[str] = field(default_factory=list)  # gets the inputs ready for `calls`
    # Leaves the results in `outputs`, a list of NumPy arrays, if `calls` has not.
    reading: list[str] = field(default_factory=list)
    stored: dict[str, Array] = field(default_factory=dict)
    files: list[str] = field(default_factory=list)  # those of the reproducer that it reads
    input_variables: list[str] = field(default_factory=list)
    _assign: Callable[[str, Array], str] | None = None

    def array(self, name: str, values: Array) -> str:
        """An expression. Large tensors are kept in a file, under a name like `name`."""
        dtype = name_of(values.dtype)
        if values.size <= MOST_INLINE or dtype == "string" or is_uniform(values):
            return array_source(values)
        name = re.sub(r"\W", "_", name, flags=re.ASCII)
        while name in self.stored or name in _ARGUMENTS_OF_SAVEZ:
            name += "_"
        self.stored[name] = np.ascontiguousarray(Tensor.of(values).array)
        return f"tensors[{name!r}]" + ("" if numpy_has(dtype) else f".view({dtype_source(dtype)})")

    def define_inputs(self, assign: Callable[[str, Array], str] | None = None) -> list[str]:
        """Gives each a variable of its own name. `assign` writes that statement another way."""
        self._assign, self.input_variables = assign, [name for name, _ in self.program.inputs]
        self.setup += [self.assignment(name, values) for name, values in self.program.inputs] + [""]
        return self.input_variables

    def assignment(self, name: str, values: Array) -> str:
        if self._assign:
            return self._assign(name, values)
        return f"{name} = {self.array(name, values)}"

    def watch(self, name: str, memory: str) -> list[str]:
        """The statement, if any is needed, that keeps an eye on an input. Both are expressions."""
        return [f'watch("its input " + {name}, {memory})'] if self.is_watching else []

    def settings(self, prefix: str) -> dict[str, str]:
        """The options under a prefix, without it."""
        options = self.options.items()
        return {key.removeprefix(prefix): each for key, each in options if key.startswith(prefix)}

    def source(self, ending: list[str]) -> str:
        """The script, with `ending` after its setup."""
        variables = [f"os.environ[{key!r}] = {value!r}" for key, value in self.environment.items()]
        paths = ["HERE = Path(__file__).parent"] if self.stored or self.files else []
        paths += [f"tensors = np.load(HERE / {TENSORS_NAME!r})"] if self.stored else []
        body = "\n".join([*variables, "", *self.imports, "", *paths, "", *self.setup, "", *ending])
        used = {name for name in _IMPORTS if re.search(rf"(?<![\w.'\"]){name}(\.\w| = )", body)}
        imports = [line for name, line in _IMPORTS.items() if name in used]
        text = "\n".join([*imports, "", body])
        return re.sub(r"\n{3,}", "\n\n", text).strip() + "\n"


def block(source: str) -> str:
    """For source that is written out in a triple-quoted string."""
    return textwrap.dedent(source).strip("\n")
