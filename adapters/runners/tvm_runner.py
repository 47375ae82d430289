from __future__ import annotations

import json
import re
import warnings
from typing import Any

import numpy as np
import onnx
import tvm
import tvm_ffi
from onnx import helper
from tvm import relax
from tvm.relax.frontend.onnx import from_onnx

from .protocol import (
    BadOutputs,
    Loaded,
    Reply,
    Request,
    Skip,
    Tensor,
    Unsupported,
    described,
    runtime_call,
)

# A tensor of TVM's packs these, but its copies from and to NumPy don't.
_PACKED = ("int2", "uint2", "int4", "uint4", "float6_e2m3fn", "float6_e3m2fn")
_CALL = re.compile(r"^\s*call\s+(\S+)\s+in:", re.MULTILINE)
_BOOKKEEPING = ("vm.builtin.", "shape_func", "shape_to_tensor", "relax.run.shape_to_tensor")
_VIEW = "vm.builtin.reshape"
_IN_NUMPY = "relax.run."


class Runner:
    runtime = "tvm"
    marks_runtime_calls = True

    def __init__(self, options: dict[str, str]) -> None:
        warnings.simplefilter("ignore")
        self.version, self._pipeline = tvm.__version__, options["pipeline"]
        try:
            self._target = tvm.target.Target(json.loads(options["target"]))
            self._device = tvm.device(self._target.get_target_device_type(), 0)
            if not self._device.exist:
                raise RuntimeError("it finds no such device, or was built without its driver")
            machine = relax.VirtualMachine(self._compiled(_smallest_model()), self._device)
            machine["main"](tvm.runtime.tensor(np.ones(1, np.float32), self._device))
        except Exception as error:
            cause = f"TVM can't run on the target {options['target']}: {described(error)}"
            raise Unsupported(cause) from error
        self.device = self._target.kind.name

    def _compiled(self, model: Any) -> Any:
        module = from_onnx(model)
        # That pass would put the given statistics in place of the batch's.
        if not any(map(_is_training, model.graph.node)):
            module = relax.transform.DecomposeOpsForInference()(module)
        if self._pipeline != "default":
            with self._target:
                module = relax.get_pipeline(self._pipeline)(module)
        return tvm.compile(module, self._target)

    def load(self, request: Request) -> Loaded:
        model = onnx.load_from_string(request.payload)
        with runtime_call():
            executable = self._compiled(model)
            machine = relax.VirtualMachine(executable, self._device)
        # After compiling, so that TVM gets to refuse the dtype first.
        for tensor in request.inputs:
            _check_can_be_copied(tensor.dtype)
        calls = _CALL.findall(executable.as_text())

        def run(inputs: list[Tensor]) -> Reply:
            arrays = [tensor.typed() for tensor in inputs]
            with runtime_call():
                result = machine["main"](*(tvm.runtime.tensor(x, self._device) for x in arrays))
                is_several = isinstance(result, (tvm_ffi.Array, list))
                outputs = [_fetched(value) for value in (result if is_several else [result])]
            return _reply(outputs, calls, request)

        return run


def _smallest_model() -> Any:
    x, y = (helper.make_tensor_value_info(name, onnx.TensorProto.FLOAT, [1]) for name in "xy")
    nodes = [helper.make_node("Relu", ["x"], ["y"])]
    return helper.make_model(helper.make_graph(nodes, "smallest", [x], [y]))


def _is_training(node: Any) -> bool:
    return any(attribute.name == "training_mode" and attribute.i for attribute in node.attribute)


def _check_can_be_copied(dtype: str) -> None:
    if dtype in _PACKED:
        raise Skip(f"TVM's Python API can't copy {dtype} from or to NumPy")


def _fetched(value: Any) -> Tensor:
    if isinstance(value, tvm.runtime.Tensor):
        _check_can_be_copied(str(value.dtype))
        return Tensor.of(value.numpy())
    # Relax holds a shape, or one length of it, as a value of its own kind. Both are of int64.
    if isinstance(value, (tvm_ffi.Shape, int, float)):
        return Tensor.of(np.array(value, np.int64 if isinstance(value, tvm_ffi.Shape) else None))
    raise BadOutputs(f"an output is a {type(value).__name__}, and not a tensor")


def _reply(outputs: list[Tensor], calls: list[str], request: Request) -> Reply:
    """The route is read from the calls in the virtual machine's program."""
    kernels = [name for name in calls if not name.startswith(_BOOKKEEPING)]
    if not kernels and _VIEW not in calls:
        return Reply(outputs, no_kernel="TVM compiled this to a program that calls no kernel")
    notes = [] if kernels else ["the result is a view of the input"]
    if request.meta["quantised"]:
        notes.append("computed in float32, so no quantised kernel ran")
    in_numpy = sorted({name[len(_IN_NUMPY) :] for name in kernels if name.startswith(_IN_NUMPY)})
    if in_numpy:
        notes.append(f"TVM's {' and '.join(in_numpy)} is NumPy's, on the host")
    is_composed = len(kernels) > 1 or request.meta["quantised"]
    return Reply(outputs, route="composed" if is_composed else None, note="; ".join(notes))
