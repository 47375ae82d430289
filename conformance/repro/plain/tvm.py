"""The writer for Apache TVM."""

import json

import onnx

from opconform.adapters.backends.tvm import ENVIRONMENT
from opconform.repro.plain.draft import Draft
from opconform.repro.plain.onnx_model import define_model


def _is_training(draft: Draft) -> bool:
    nodes = onnx.load_from_string(draft.program.payload).graph.node
    attributes = (attribute for node in nodes for attribute in node.attribute)
    return any(attribute.name == "training_mode" and attribute.i for attribute in attributes)


def tvm(draft: Draft) -> None:
    draft.environment |= ENVIRONMENT
    draft.imports += [
        "import tvm",
        "from tvm import relax",
        "from tvm.relax.frontend.onnx import from_onnx",
    ]
    define_model(draft)
    draft.setup += [
        f"target = tvm.target.Target({json.loads(draft.options['target'])!r})",
        "device = tvm.device(target.get_target_device_type(), 0)",
    ]
    draft.loading.append("module = from_onnx(model)")
    if not _is_training(draft):
        draft.loading.append("module = relax.transform.DecomposeOpsForInference()(module)")
    if (pipeline := draft.options["pipeline"]) != "default":
        draft.loading += ["with target:", f"    module = relax.get_pipeline({pipeline!r})(module)"]
    draft.loading.append("machine = relax.VirtualMachine(tvm.compile(module, target), device)")
    draft.calls.append(
        'result = machine["main"](*(tvm.runtime.tensor(x, device) for x in feeds.values()))'
    )
    values = "result" if len(draft.program.outputs) > 1 else "[result]"
    draft.reading += [
        "# A shape, or one length of it, is no tensor.",
        f'outputs = [y.numpy() if hasattr(y, "numpy") else np.array(y) for y in {values}]',
    ]
