"""Writers for PyTorch and ExecuTorch."""

from typing import Any

from opconform.adapters.runners.protocol import storage_dtype
from opconform.model.dtypes import Array, name_of
from opconform.repro.plain import aten_compilers
from opconform.repro.plain.draft import Draft
from opconform.repro.plain.literals import (
    call_source,
    dtype_source,
    indented,
    list_source,
    number_source,
    numpy_has,
)

_FULL_PRECISION = (
    "torch.backends.cudnn.allow_tf32 = False",
    "torch.backends.cuda.matmul.allow_tf32 = False",
    "torch.backends.cuda.matmul.allow_fp16_reduced_precision_reduction = False",
    "torch.backends.cuda.matmul.allow_bf16_reduced_precision_reduction = False",
)


def _argument(value: Any) -> str:
    if isinstance(value, list | tuple):
        return list_source(map(_argument, value))
    if not isinstance(value, dict):
        return number_source(value) if isinstance(value, float) else repr(value)
    ((kind, text),) = value.items()
    if kind == "float":
        return number_source(float(text))
    return f"torch.{text}" if kind == "dtype" else str(text)


def _statements(draft: Draft) -> list[str]:
    lines = []
    for call in draft.program.meta["calls"]:
        op = call["op"] if "." in call["op"] else f"{call['op']}.default"
        arguments = [*map(_argument, call["args"])]
        arguments += [f"{key}={_argument(each)}" for key, each in call["kwargs"].items()]
        results = ", ".join(call["results"])
        # Of the operators that give a list, only splitting may give a list of one.
        if len(call["results"]) == 1 and op.startswith(("split", "unbind")):
            results = f"({results},)"
        path = op.replace("::", ".") if "::" in op else f"aten.{op}"
        lines.append(call_source(f"{results} = torch.ops.{path}", *arguments, indent=8))
    if _calls(draft, "quantized_decomposed::"):
        draft.imports.append("import torch.ao.quantization.fx._decomposed")
    return lines


def _calls(draft: Draft, prefix: str) -> bool:
    return any(call["op"].startswith(prefix) for call in draft.program.meta["calls"])


def _tensor(draft: Draft, name: str, values: Array) -> str:
    dtype, array = name_of(values.dtype), draft.array(name, values)
    if not values.size:  # NumPy's would have strides of 0, which exporting refuses
        return f"torch.empty({values.shape}, dtype=torch.{dtype})"
    if numpy_has(dtype):
        return f"torch.tensor({array})"
    return f"torch.tensor({array}.view(np.{storage_dtype(dtype).name})).view(torch.{dtype})"


def _define_tensors(draft: Draft) -> None:
    draft.define_inputs(lambda name, values: f"{name} = {_tensor(draft, name, values)}")
    for name, values in draft.program.inputs:
        draft.feeding += draft.watch(repr(name), _as_numpy(name, name_of(values.dtype)))


def _as_numpy(tensor: str, dtype: str) -> str:
    if numpy_has(dtype):
        return f"{tensor}.numpy()"
    return f"{tensor}.view(torch.{storage_dtype(dtype).name}).numpy().view({dtype_source(dtype)})"


def torch(draft: Draft) -> None:
    options, outputs = draft.options, draft.program.outputs
    draft.imports.append("import torch")
    draft.setup.append(f"torch.set_num_threads({int(options['threads'])})")
    if _calls(draft, "_make_per_"):
        draft.setup.append(f"torch.backends.quantized.engine = {options['engine']!r}")
    fetch = ""
    if options["device"] != "cpu":
        draft.setup.append(f"torch.set_default_device({options['device']!r})")
        draft.setup += _FULL_PRECISION if options["math"] == "full" else ()
        fetch = ".cpu()"
    _define_tensors(draft)
    statements = _statements(draft)
    if options.get("compile") == "inductor":
        statements = aten_compilers.compiled_by_inductor(draft, statements)
    draft.calls += statements
    arrays = (_as_numpy(name + fetch, dtype) for name, dtype in outputs)
    draft.reading.append(f"outputs = {list_source(arrays)}")


def executorch(draft: Draft) -> None:
    program = draft.program
    draft.imports += [
        "import torch",
        "from executorch.exir import EdgeCompileConfig, ExecutorchBackendConfig, to_edge",
        "from executorch.extension.pybindings import portable_lib",
        "from executorch.runtime import Runtime",
    ]
    if _calls(draft, "quantized_decomposed::"):
        draft.setup.append("import executorch.kernels.quantized  # only after the bindings")
    _define_tensors(draft)
    fed = [name for name, _ in program.inputs if name not in program.meta["constants"]]
    body = [*_statements(draft), f"return {list_source(name for name, _ in program.outputs)}"]
    draft.setup += [
        "class Model(torch.nn.Module):",
        f"    def forward({', '.join(['self', *fed])}):",
        *(indented(indented(line)) for line in body),
        "",
        f"portable_lib._unsafe_reset_threadpool({int(draft.options['threads'])})",
    ]
    lowering = [
        "# The check would turn away some dtypes that the kernels take.",
        "edge = to_edge(exported, compile_config=EdgeCompileConfig(_check_ir_validity=False))",
        "pte = edge.to_executorch(ExecutorchBackendConfig(remove_view_copy=False)).buffer",
    ]
    if draft.options.get("kernels") == "xnnpack":
        draft.imports += aten_compilers.XNNPACK_IMPORTS
        lowering = [*aten_compilers.XNNPACK_LOWERING]
    draft.loading += [
        f"exported = torch.export.export(Model(), tuple({list_source(fed)}))",
        *lowering,
        "program = Runtime.get().load_program(pte)",
        'method = program.load_method("forward")',
    ]
    draft.calls.append(f"results = method.execute({list_source(fed)})")
    arrays = (_as_numpy(f"results[{at}]", each[1]) for at, each in enumerate(program.outputs))
    draft.reading.append(f"outputs = {list_source(arrays)}")
