"""Calls the functions of a user's file, one for each node."""

from __future__ import annotations

import copy
import inspect
import json
import traceback
from collections.abc import Callable
from typing import Any

import numpy as np

from .kernels_file import KernelsFile, signature_of
from .protocol import (
    BadOutputs,
    Loaded,
    Raised,
    Reply,
    Request,
    Skip,
    Tensor,
    Unsupported,
    described,
    storage_dtype,
)

_Parameter = inspect.Parameter
_BY_POSITION = (_Parameter.POSITIONAL_ONLY, _Parameter.POSITIONAL_OR_KEYWORD)
_BY_NAME = (_Parameter.KEYWORD_ONLY, _Parameter.POSITIONAL_OR_KEYWORD)
_STARRED = (_Parameter.VAR_POSITIONAL, _Parameter.VAR_KEYWORD)


def keywords_for(name: str, function: Callable[..., Any], call: dict[str, Any]) -> dict[str, Any]:
    """Raises Unsupported if the signature can't take the call, so that is never a refusal."""
    parameters = signature_of(function).parameters.values()
    kinds = {parameter.kind for parameter in parameters}
    offered = {"opset": call["opset"], "outputs": len(call["outputs"]), **call["attrs"]}
    named = [x.name for x in parameters if x.kind in _BY_NAME and x.name in offered]
    if call["is_outdated"] and "opset" not in named:
        raise Skip(f"opset {call['opset']} defines {name} otherwise than today's opset does")
    if _Parameter.VAR_KEYWORD in kinds:
        named += call["attrs"]
    for attribute in call["stated"]:
        if attribute not in named:
            raise Unsupported(f"{name} has no keyword {attribute}, which this case sets")
    keywords = {key: offered[key] for key in named if offered[key] is not None}

    by_position = [x.name for x in parameters if x.kind in _BY_POSITION]
    room = next((at for at, key in enumerate(by_position) if key in named), len(by_position))
    count = len(call["inputs"])
    if count > room and (room < len(by_position) or _Parameter.VAR_POSITIONAL not in kinds):
        raise Unsupported(f"{name} has no parameter for input {room + 1} of this case's {count}")
    for parameter in parameters:
        is_needed = parameter.default is _Parameter.empty and parameter.kind not in _STARRED
        if is_needed and parameter.name not in (*by_position[:count], *keywords):
            raise Unsupported(f"{name} needs {parameter.name}, which this case doesn't give")
    return keywords


def as_numpy(value: Any) -> Any:
    """From NumPy, PyTorch, CuPy or JAX, with its dtype and shape kept."""
    libraries = {kind.__module__.partition(".")[0] for kind in type(value).__mro__}
    if "cupy" in libraries:
        return value.get()
    if "torch" in libraries:
        import torch

        dtype = str(value.dtype).removeprefix("torch.")
        held_as = storage_dtype(dtype).name
        bits = value if held_as == dtype else value.view(getattr(torch, held_as))
        return Tensor(dtype, bits.numpy(force=True)).typed()
    if not (hasattr(value, "__array__") or isinstance(value, str)):
        raise TypeError(f"a Python {type(value).__name__} is no array")
    return np.asarray(value)


class _Call:
    def __init__(self, file: KernelsFile, name: str, call: dict[str, Any]) -> None:
        self._file, self._name, self._call = file, name, call
        self._keywords = keywords_for(name, file.functions[name], call)

    def described(self) -> dict[str, Any]:
        return {**self._call, "function": self._name, "keywords": self._keywords}

    def run(self, values: dict[str, Any]) -> None:
        """Adds its outputs to `values`."""
        # An earlier function may have returned a view, which C code would misread.
        inputs = [x and np.require(values[x], None, ("C", "A", "W")) for x in self._call["inputs"]]
        keywords = {
            key: values[value["tensor"]] if isinstance(value, dict) else copy.copy(value)
            for key, value in self._keywords.items()
        }
        try:
            returned = self._file.functions[self._name](*inputs, **keywords)
        except NotImplementedError as error:
            cause = f": {error}" if str(error) else ""
            raise Unsupported(f"{self._name} raised NotImplementedError{cause}") from error
        except (Unsupported, Skip, SystemExit):
            raise
        except BaseException as error:  # Rust's panics are not Exceptions
            below_ours = error.__traceback__ and error.__traceback__.tb_next
            traceback.print_exception(type(error), error, below_ours)
            raise Raised(f"{described(error)} ({self._file.place_of(error)})") from error
        values.update(self._outputs(returned))

    def _outputs(self, returned: Any) -> dict[str, Any]:
        name, call = self._name, self._call
        results = list(returned) if isinstance(returned, (tuple, list)) else [returned]
        try:
            results = [None if result is None else as_numpy(result) for result in results]
        except Skip:
            raise
        except Exception as error:
            raise BadOutputs(f"what {name} returned can't be read: {error}") from error
        if len(results) > (call["most_outputs"] or len(results)):
            wanted = call["most_outputs"]
            raise BadOutputs(f"{name} returned {len(results)} outputs, and there are {wanted}")
        outputs = {}
        for at, output in enumerate(call["outputs"]):
            if output and (at >= len(results) or results[at] is None):
                lack = BadOutputs if at < call["least_outputs"] else Unsupported
                raise lack(f"{name} returned nothing for output {at}")
            if output:
                outputs[output] = results[at]
        return outputs


def _saying(answer: object) -> Loaded:
    return lambda _: Reply([Tensor.of(json.dumps(answer))])


class Runner:
    marks_runtime_calls = True
    shares_memory = True

    def __init__(self, options: dict[str, str]) -> None:
        self._file = KernelsFile(options["file"], options["operators"].split())
        self.version = self._file.digest()

    def load(self, request: Request) -> Loaded:
        if request.form == "list kernels":
            return _saying(self._file.listing())
        if request.form == "name kernels":
            return _saying(list(self._file.functions))
        names = [self._file.find(call["functions"]) for call in request.meta["calls"]]
        calls = [_Call(self._file, *pair) for pair in zip(names, request.meta["calls"])]
        if request.form == "describe calls":
            return _saying([call.described() for call in calls])

        def run(inputs: list[Tensor]) -> Reply:
            values = {tensor.name: tensor.typed() for tensor in inputs}
            for call in calls:
                call.run(values)
            try:
                return Reply([Tensor.of(values[name]) for name, _ in request.outputs])
            except ValueError as error:
                raise BadOutputs(f"an output's dtype is not one of ONNX's: {error}") from error

        return run
