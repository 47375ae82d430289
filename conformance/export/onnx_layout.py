"""Cases in ONNX's test layout, each with a spec beside it for what the layout can't say."""

import json
import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace

import numpy as np
from onnx import numpy_helper

from opconform.adapters.adapter import NoLowering
from opconform.adapters.lowerings.onnx_model import lower
from opconform.export.names import FileNames
from opconform.export.specs import can_take_goldens, with_goldens
from opconform.judging.expectation import Unjudgeable, expect
from opconform.model.case import Case, Tensor
from opconform.model.dtypes import Array, is_complex, is_float
from opconform.reference import Expected
from opconform.spec.writer import spec_files
from opconform.suites.case_ref import CaseRef
from opconform.suites.folders import MODEL_NAME, SETTINGS_NAME, SIDECAR_NAME

_DATA_SET = "test_data_set_0"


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
    try:
        expected = expect(case).outputs
        program = lower(_without_goldens(case, expected))
    except Unjudgeable:
        raise _NoModel("the reference has no answer") from None
    except NoLowering:
        raise _NoModel("ONNX can't express them") from None
    if can_take_goldens(case):
        case = with_goldens(case, expected)
    files = {MODEL_NAME: program.payload}
    feeds, output_names = dict(program.inputs), [name for name, _ in program.outputs]
    stored: dict[Tensor, str] = {}
    judged = [each for each in expected if each]
    wanted = dict(zip(output_names, (each.want for each in judged), strict=True))
    for side, arrays, tensors in (("input", feeds, case.inputs), ("output", wanted, case.outputs)):
        for position, (name, values) in enumerate(arrays.items()):
            path = f"{_DATA_SET}/{side}_{position}.pb"
            files[path] = _proto(values, name)
            stored |= {each: path for each in tensors if each and each.data is values}
    for position, each in enumerate(judged):
        if each.allowed.any():
            files[f"allowed_{position}.pb"] = _proto(each.allowed, output_names[position])
    if not all(each.judged.all() for each in judged):
        notes["have undefined elements, which only allowed_N.pb marks"] += 1
    files[SETTINGS_NAME] = json.dumps(_covering_tolerance(judged)).encode() + b"\n"
    return files | spec_files(SIDECAR_NAME, [case], pin_ids=True, stored=stored)


def _without_goldens(case: Case, expected: Sequence[Expected | None]) -> Case:
    quants = [each.quant if each else None for each in case.outputs] or [None] * len(expected)
    outputs = tuple(
        Tensor(each.dtype, each.want.shape, quant=quant) if each else None
        for each, quant in zip(expected, quants, strict=True)
    )
    return replace(case, outputs=outputs)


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
