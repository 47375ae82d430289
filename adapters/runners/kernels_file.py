"""Imports a user's file of kernels, and finds the functions in it."""

from __future__ import annotations

import difflib
import hashlib
import inspect
import os
import re
import sys
import traceback
from collections.abc import Callable, Collection, Sequence
from pathlib import Path
from types import ModuleType
from typing import Any

import numpy as np

from .protocol import Unsupported, described

# An operator that only a spec knows has a name such as Swish or com_acme_Swish.
_LIKE_AN_OPERATOR = re.compile(r"([a-z]\w*_)?[A-Z]\w*")


def signature_of(function: Callable[..., Any]) -> inspect.Signature:
    """A ufunc's further parameter is its output, so that is left out."""
    if isinstance(function, np.ufunc):
        kind = inspect.Parameter.POSITIONAL_ONLY
        return inspect.Signature([inspect.Parameter(f"x{at}", kind) for at in range(function.nin)])
    try:
        return inspect.signature(function)
    except ValueError:  # compiled code needn't have one
        return inspect.Signature([inspect.Parameter("inputs", inspect.Parameter.VAR_POSITIONAL)])


class KernelsFile:
    def __init__(self, path: str, operators: Collection[str]) -> None:
        self._path, self._operators = Path(path), operators
        self.name = self._path.name
        self._contents = vars(self._imported())
        # `from torch.nn import Softmax` and `from typing import Optional` bring no kernels.
        self.functions: dict[str, Callable[..., Any]] = {
            name: value
            for name, value in self._contents.items()
            if _LIKE_AN_OPERATOR.fullmatch(name)
            and callable(value)
            and not isinstance(value, type)
            and type(value).__module__ != "typing"
        }
        misspelt = self._misspelt()
        if not self.functions.keys() - misspelt.keys():
            hint = "".join(f"; {typed} should be {name}" for typed, name in misspelt.items())
            hint += "".join(f"; {name} is a class" for name in operators if self._is_class(name))
            hint = hint or "; write one such as `def Relu(x)`"
            raise Unsupported(f"{self.name} has no function named after an operator{hint}")

    def _imported(self) -> ModuleType:
        module = ModuleType(self._path.stem)
        module.__file__ = str(self._path)
        sys.modules.setdefault(module.__name__, module)
        sys.path.insert(0, os.path.dirname(os.path.realpath(self._path)))
        sys.argv = [module.__file__]
        # Not from a cache, which misses an edit within the same second.
        source = self._path.read_bytes()
        if b"\0" in source:
            raise Unsupported(f"{self.name} is not Python in UTF-8; was it saved as UTF-16?")
        try:
            code = compile(source, module.__file__, "exec", dont_inherit=True)
            exec(code, vars(module))
        except (Exception, SystemExit) as error:
            if isinstance(error, SyntaxError) and error.filename == module.__file__:
                where = f"{self.name}, line {error.lineno}"
                raise Unsupported(f"{where}: {type(error).__name__}: {error.msg}") from error
            raise Unsupported(f"{self.place_of(error)}: {described(error)}") from error
        return module

    def digest(self) -> str:
        """Of the file, and of the modules beside it that it has imported."""
        imported = (getattr(x, "__dict__", {}).get("__file__") for x in list(sys.modules.values()))
        path = self._path.resolve()
        beside = {Path(file) for file in imported if file and Path(file).parent == path.parent}
        contents = (file.read_bytes() for file in sorted({path, *beside}))
        return hashlib.sha256(b"".join(contents)).hexdigest()[:8]

    def place_of(self, error: BaseException) -> str:
        """The file's last line that it passed through."""
        frames = traceback.extract_tb(error.__traceback__)
        lines = [frame.lineno for frame in frames if frame.filename == str(self._path)]
        return f"{self.name}, line {lines[-1]}" if lines else self.name

    def _is_class(self, name: str) -> bool:
        return isinstance(self._contents.get(name), type)

    def _misspelt(self) -> dict[str, str]:
        """Callables that differ from an operator's name only in case or underscores."""

        def folded(name: str) -> str:
            return name.casefold().replace("_", "")

        meant = {folded(name): name for name in self._operators}
        return {
            name: meant[folded(name)]
            for name, value in self._contents.items()
            if callable(value)
            and name not in self._operators
            and not name.startswith("_")
            and folded(name) in meant
            and meant[folded(name)] not in self.functions
        }

    def find(self, names: Sequence[str]) -> str:
        """The first of these that the file has."""
        for name in names:
            if name in self.functions:
                return name
        wanted, strays = names[-1], self.functions.keys() - self._operators
        near = [typed for typed, name in self._misspelt().items() if name == wanted]
        near += difflib.get_close_matches(wanted, strays, 1, 0.85)
        hint = f"; it has {near[0]}" if near else ""
        hint = "; that is a class" if self._is_class(wanted) else hint
        raise Unsupported(f"{self.name} has no function {wanted}{hint}")

    def listing(self) -> list[str]:
        """A line for each kernel, and for each name that was perhaps meant as one."""
        misspelt = self._misspelt()
        lines = [
            f"{name}{signature_of(function)}"
            + ("" if name in self._operators else ": no operator of this name is known")
            for name, function in self.functions.items()
            if name not in misspelt
        ]
        lines += [f"{typed} is not used: the operator is {x}" for typed, x in misspelt.items()]
        classes = filter(self._is_class, self._operators)
        return lines + [f"{name} is not used: it is a class" for name in classes]
