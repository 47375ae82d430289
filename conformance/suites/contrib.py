"""The suite `contrib`: ONNX Runtime's own operators, alone, run again and within graphs."""

from collections.abc import Collection, Iterator

from opconform.definitions.names import split_name
from opconform.reference.registry import operators_from
from opconform.suites.case_ref import CaseRef
from opconform.suites.generated import generated_cases
from opconform.suites.graphs import run_again_cases, surrounded_cases


def contrib_cases(seed: int = 0, ops: Collection[str] | None = None) -> Iterator[CaseRef]:
    """With `ops`, which are full names, only those made from these operators' recipes."""
    for name in operators_from("contrib"):
        if ops is None or name in ops:
            start = f"contrib/{split_name(name)[0]}"
            yield from generated_cases(seed, [name])
            yield from run_again_cases(f"{start}/again", name, seed)
            yield from surrounded_cases(f"{start}/around", name, seed)
