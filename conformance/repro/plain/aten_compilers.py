"""The parts of a plain script that hand its ATen calls to Inductor, or to XNNPACK's delegate."""

from opconform.repro.plain.draft import Draft
from opconform.repro.plain.literals import indented, list_source

XNNPACK_IMPORTS = (
    "from executorch.backends.xnnpack.partition.xnnpack_partitioner import XnnpackPartitioner",
    "from executorch.exir import to_edge_transform_and_lower",
)
# From `exported` to `pte`.
XNNPACK_LOWERING = (
    "edge = to_edge_transform_and_lower(",
    "    exported,",
    "    partitioner=[XnnpackPartitioner()],",
    "    compile_config=EdgeCompileConfig(_check_ir_validity=False),",
    ")",
    "pte = edge.to_executorch().buffer",
)


def compiled_by_inductor(draft: Draft, statements: list[str]) -> list[str]:
    """Puts them in a compiled function, and gives the statement that calls it."""
    call = f"model({', '.join(draft.input_variables)})"
    outputs = list_source(name for name, _ in draft.program.outputs)
    draft.setup += [
        '@torch.compile(backend="inductor", fullgraph=True, dynamic=False)',
        f"def {call}:",
        *map(indented, [*statements, f"return {outputs}"]),
        "",
        "torch.set_grad_enabled(False)",
    ]
    return [f"{outputs} = {call}"]
