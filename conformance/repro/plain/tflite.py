"""Writers for the runtimes that take a TFLite model."""

import base64
import os
import textwrap

from opconform.adapters.runners.litert_tensors import NARROW_MASKS
from opconform.model.dtypes import name_of
from opconform.repro.plain.draft import Draft
from opconform.repro.plain.literals import WIDTH, dtype_source, indented, list_source

_MODEL_NAME = "model.tflite"
_MOST_INLINE_BYTES = 2000
_RESOLVERS = {
    "reference": "BUILTIN_REF",
    "optimized": "BUILTIN_WITHOUT_DEFAULT_DELEGATES",
    "xnnpack": "BUILTIN",
}


def define_model(draft: Draft) -> list[str]:
    """Defines `model` as bytes, since there is no plain API that builds one. Gives the inputs."""
    payload = draft.program.payload
    draft.setup.append(f"# {_MODEL_NAME}, which holds {', '.join(draft.program.meta['nodes'])}")
    if len(payload) <= _MOST_INLINE_BYTES:
        lines = textwrap.wrap(base64.b64encode(payload).decode(), WIDTH - 8)
        draft.setup += ["model = base64.b64decode(", *(indented(repr(each)) for each in lines), ")"]
    else:
        draft.files.append(_MODEL_NAME)
        draft.setup.append(f"model = (HERE / {_MODEL_NAME!r}).read_bytes()")
    return draft.define_inputs()


def _as_bytes(variable: str, dtype: str) -> str:
    """LiteRT's binding takes a narrow dtype as one byte for each element."""
    if dtype not in NARROW_MASKS:
        return variable
    return f"{variable}.astype(np.int8)" if dtype == "int4" else f"{variable}.view(np.uint8)"


def litert(draft: Draft) -> None:
    options = draft.options
    draft.imports += [
        "try:",
        "    from ai_edge_litert import interpreter as litert",
        "except ModuleNotFoundError:",
        "    from tflite_runtime import interpreter as litert",
    ]
    inputs = define_model(draft)
    arguments = [
        "model_content=model",
        "experimental_op_resolver_type=litert.OpResolverType."
        + _RESOLVERS[options.get("kernels", "optimized")],
        f"num_threads={int(options.get('threads', 1))}",
    ]
    if "delegate" in options:
        path = os.path.expanduser(options["delegate"])
        path = os.path.abspath(path) if os.path.exists(path) else path
        # Arm NN may drop the options that come before its backend's name.
        settings = {"backends": options["compute"]} if "compute" in options else {}
        settings |= draft.settings("delegate.")
        draft.setup.append(f"delegate = litert.load_delegate({path!r}, {settings!r})")
        arguments.append("experimental_delegates=[delegate]")
    draft.loading += [
        "interpreter = litert.Interpreter(",
        *(f"    {each}," for each in arguments),
        ")",
        "interpreter.allocate_tensors()",
    ]
    fed = [
        _as_bytes(name, name_of(values.dtype))
        for name, (_, values) in zip(inputs, draft.program.inputs, strict=True)
    ]
    draft.calls += [
        *(["interpreter.reset_all_variables()"] if draft.later else []),
        f"for detail, values in zip(interpreter.get_input_details(), {list_source(fed)}):",
        '    interpreter.set_tensor(detail["index"], values)',
        "interpreter.invoke()",
    ]
    draft.reading += [
        "outputs = [",
        "    # get_tensor can't read an empty tensor.",
        '    np.empty(each["shape"], each["dtype"]) if 0 in each["shape"] '
        'else interpreter.get_tensor(each["index"])',
        "    for each in interpreter.get_output_details()",
        "]",
    ]
    for at, (_, dtype) in enumerate(draft.program.outputs):
        if dtype in NARROW_MASKS:
            bits = f"outputs[{at}].view(np.uint8) & {NARROW_MASKS[dtype]}"
            draft.reading.append(f"outputs[{at}] = np.asarray({bits}).view({dtype_source(dtype)})")


def armnn(draft: Draft) -> None:
    if "delegate" in draft.options:
        litert(draft)
        return
    draft.imports.append("import pyarmnn as armnn")
    inputs, outputs = define_model(draft), [name for name, _ in draft.program.outputs]
    draft.setup += [
        'file = tempfile.NamedTemporaryFile(suffix=".tflite")',
        "file.write(model)",
        "file.flush()",
        "creation = armnn.CreationOptions()",
        'creation.m_DynamicBackendsPath = os.environ.get("ARMNN_BACKENDS_PATH", "")',
        "runtime = armnn.IRuntime(creation)",
        f"backends = [armnn.BackendId({draft.options['compute']!r})]",
        "parser = armnn.ITfLiteParser()",
    ]
    draft.loading += [
        "network = parser.CreateNetworkFromBinaryFile(file.name)",
        "optimised, _ = armnn.Optimize(network, backends, runtime.GetDeviceSpec(), "
        "armnn.OptimizerOptions())",
        f"fed = [parser.GetNetworkInputBindingInfo(0, name) for name in {inputs!r}]",
        f"fetched = [parser.GetNetworkOutputBindingInfo(0, name) for name in {outputs!r}]",
        "network_id, _ = runtime.LoadNetwork(optimised)",
    ]
    draft.calls += [
        f"inputs = armnn.make_input_tensors(fed, {list_source(inputs)})",
        "results = armnn.make_output_tensors(fetched)",
        "runtime.EnqueueWorkload(network_id, inputs, results)",
    ]
    draft.reading.append("outputs = armnn.workload_tensors_to_ndarray(results)")
