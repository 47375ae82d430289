"""Cases in ONNX's test layout, each with a spec beside it for what the layout can't say."""

import json
import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence

import numpy as np
from onnx import numpy_helper

from opconform.export.names import FileNames
from opconform.export.specs import can_take_goldens, with_goldens
from opconform.judging.expectation import Unjudgeable
from opconform.model.case import Case, Rerun, Tensor
from opconform.model.dtypes import Array, is_complex, is_float
from opconform.reference import Expected
from opconform.running.prepared import Prepared
from opconform.spec.writer import spec_files
from opconform.suites.case_ref import CaseRef
from opconform.suites.folders import MODEL_NAME, SETTINGS_NAME, SIDECAR_NAME

_LOWERING = "opconform.adapters.lowerings.onnx_model:lower"


class _NoModel(Exception):
    """Why a case can't be a model with goldens."""


def onnx_files(refs: Iterable[CaseRef], notes: Counter[str]) -> Iterator[tuple[str, bytes]]:
    """Each file's path and content. `notes` counts the cases of which there is something to say."""
    folders = FileNames()
    for ref in refs:
        folder = folders.of(f"test_{ref.id}")
        case = ref.load()
        try:
            files = _test_files(case, notes)
        except _NoModel as why:
            notes[f"are only a spec_*.yaml, with no model, since {why}"] += 1
            yield from _loose_spec(case, f"spec_{folder.removeprefix('test_')}").items()
        else:
            yield from ((f"{folder}/{name}", content) for name, content in files.items())


def case_of(path: str) -> str:
    """A name that all the files of one case share, whether it has a model or not."""
    loose = re.fullmatch(r"spec_(.*)\.(yaml|\w+\.npy)", path)
    return f"test_{loose[1]}" if loose else path.partition("/")[0]


def _loose_spec(case: Case, stem: str) -> dict[str, bytes]:
    """ONNX's loader takes every folder for a test with a model, so these files lie in none."""
    files = spec_files(f"{stem}.yaml", [case], pin_ids=True)
    text = files.pop(f"{stem}.yaml")
    loose = {}
    for name, content in files.items():
        loose_name = name.replace(".tensors/", ".")
        text = text.replace(name.encode(), loose_name.encode())
        loose[loose_name] = content
    return loose | {f"{stem}.yaml": text}


def _test_files(case: Case, notes: Counter[str]) -> dict[str, bytes]:
    if case.skip or case.expect_error:
        raise _NoModel("they are skipped or must be refused")
    prepared = Prepared(case)
    try:
        expected = [run.expectation().outputs for run in prepared.runs]
    except Unjudgeable:
        raise _NoModel("the reference has no answer") from None
    try:
        programs = prepared.programs(_LOWERING)
    except Unjudgeable:
        raise _NoModel("ONNX can't express them") from None
    if can_take_goldens(case):
        case = with_goldens(case, expected)
    files = {MODEL_NAME: programs[0].payload}
    stored: dict[Tensor, str] = {}
    judged = [list(filter(None, outputs)) for outputs in expected]
    as_written: list[Case | Rerun] = [case, *case.then]
    runs = zip(as_written, programs, judged, strict=True)
    for number, (written, program, outputs) in enumerate(runs):
        names = [name for name, _ in program.outputs]
        wanted = [(name, output.want) for name, output in zip(names, outputs, strict=True)]
        for side, arrays, tensors in (
            ("input", program.inputs, written.inputs),
            ("output", wanted, written.outputs),
        ):
            for position, (name, values) in enumerate(arrays):
                path = f"test_data_set_{number}/{side}_{position}.pb"
                files[path] = _proto(values, name)
                stored |= {tensor: path for tensor in tensors if tensor and tensor.data is values}
        for position, output in enumerate(outputs):
            if output.allowed.any():
                path = f"allowed_{position}{f'_set_{number}' if number else ''}.pb"
                files[path] = _proto(output.allowed, names[position])
    of_all_runs = [output for outputs in judged for output in outputs]
    if not all(output.judged.all() for output in of_all_runs):
        notes["have undefined elements, which only allowed_N.pb marks"] += 1
    files[SETTINGS_NAME] = json.dumps(_covering_tolerance(of_all_runs)).encode() + b"\n"
    return files | spec_files(SIDECAR_NAME, [case], pin_ids=True, stored=stored)


def _proto(values: Array, name: str) -> bytes:
    return bytes(numpy_helper.from_array(np.array(values, order="C"), name).SerializeToString())


def _covering_tolerance(outputs: Sequence[Expected]) -> dict[str, float]:
    """An rtol and atol within which every judged element's bound lies."""
    sizes, bounds, is_relative = [np.zeros(0)], [np.zeros(0)], True
    for each in outputs:
        inexact = each.judged & (each.allowed > 0)
        if is_float(each.dtype) or is_complex(each.dtype):
            sizes.append(np.nan_to_num(np.abs(each.want[inexact]).astype(np.float64)))
        else:
            sizes.append(np.zeros(int(inexact.sum())))
            is_relative = False
        bounds.append(each.allowed[inexact])
    size, bound = np.concatenate(sizes), np.concatenate(bounds)
    rtol = 0.0
    if is_relative and size.any():
        # The large elements set rtol; the small ones, whose bounds are mostly absolute, set atol.
        large = size >= size.max() / 16
        rtol = float((bound[large & (size > 0)] / size[large & (size > 0)]).max())
    return {"rtol": rtol, "atol": float((bound - rtol * size).max(initial=0))}
