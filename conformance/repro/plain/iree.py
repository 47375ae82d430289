"""The writer for IREE."""

import onnx

from opconform.adapters.runners import iree_model
from opconform.adapters.runners.iree_settings import compiler_flags
from opconform.repro.plain.draft import Draft, block
from opconform.repro.plain.literals import indented, list_source
from opconform.repro.plain.onnx_model import define_model

_COMPILING = """
    command = [find_tool("iree-compile"), mlir_path, *flags]
    compiling = subprocess.run(command, stdout=subprocess.PIPE)
    if compiling.returncode < 0:  # the compiler crashed, so end as it did
        os.kill(os.getpid(), -compiling.returncode)
    compiling.check_returncode()
"""


def iree(draft: Draft) -> None:
    draft.imports += [
        "import subprocess",
        "",
        "import iree.runtime",
        "from iree.compiler.tools.binaries import find_tool",
        "from iree.compiler.tools.import_onnx import __main__ as import_onnx",
    ]
    define_model(draft)
    model = onnx.load_from_string(draft.program.payload)
    if iree_model.own_opset(model) is None:
        version = iree_model.OPSET_BESIDE_ANOTHER_DOMAIN
        draft.setup.append(f'model.opset_import.add(domain="", version={version})')
    if not iree_model.has_output_ranks(model):
        draft.setup.append("model = onnx.shape_inference.infer_shapes(model, data_prop=True)")
    opset = iree_model.raised_opset(iree_model.importable(model) or model)
    raising = f', "--opset-version", "{opset}"' if opset else ""
    draft.setup += [
        "folder = tempfile.TemporaryDirectory()",
        'onnx_path, mlir_path = f"{folder.name}/model.onnx", f"{folder.name}/model.mlir"',
        "onnx.save(model, onnx_path)",
        f"flags = {list_source(map(repr, compiler_flags(draft.options)))}",
        f"config = iree.runtime.Config(device=iree.runtime.get_device({draft.device!r}))",
    ]
    draft.loading += [
        "# iree-import-onnx",
        f'import_onnx.main(import_onnx.parse_arguments([onnx_path, "-o", mlir_path{raising}]))',
        block(_COMPILING),
        "module = iree.runtime.VmModule.copy_buffer(config.vm_instance, compiling.stdout)",
        "function = iree.runtime.load_vm_module(module, config)[graph.name]",
    ]
    draft.feeding.append(
        "arguments = [iree.runtime.asdevicearray(config.device, x) for x in feeds.values()]"
    )
    dtypes = [dtype for _, dtype in draft.program.outputs]
    call = "function(*arguments)"
    draft.calls.append(f"values = {call}" if len(dtypes) > 1 else f"values = [{call}]")
    draft.reading.append("outputs = [value.to_host().copy() for value in values]")
    for at, dtype in enumerate(dtypes):
        if dtype.startswith("uint"):
            draft.reading += [
                f"if outputs[{at}].dtype == np.{dtype[1:]}:  # IREE's integers have no sign",
                indented(f"outputs[{at}] = outputs[{at}].view(np.{dtype})"),
            ]
