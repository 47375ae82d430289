"""`python -m ... SHARD SHARDS` runs a share of ONNX's test generators and prints their entries.

It has a process to itself because the generators reseed NumPy and run only once, on import.
"""

import contextlib
import importlib
import pkgutil
import sys
import warnings
from dataclasses import replace
from typing import Any

import msgspec
import numpy as np
import onnx

from opconform.definitions.tags import tags_of
from opconform.model.case import Source, Tolerance
from opconform.suites.onnx_errata import faulty_body
from opconform.suites.onnx_nodes import node_case
from opconform.suites.onnx_parts import unfit_reason
from opconform.suites.onnx_records import Entry, encode_case

# These two take most of the time, so they must fall in different shards.
_SLOWEST = ("lppool", "maxpool")


def _collect(shard: int, shards: int) -> list[Any]:
    generators: Any = importlib.import_module("onnx.backend.test.case.node")
    base: Any = importlib.import_module("onnx.backend.test.case.base")
    # The snippets for ONNX's manual are not needed.
    base.process_snippet = lambda *args, **kwargs: ("", "")
    # Whatever memory happened to hold must not become test data.
    vars(np)["empty"], vars(np)["empty_like"] = np.zeros, np.zeros_like
    names = [module.name for module in pkgutil.iter_modules(generators.__path__)]
    names.sort(key=lambda name: (name not in _SLOWEST, name))
    for name in names[shard::shards]:
        np.random.seed(0)
        module = importlib.import_module(f"{generators.__name__}.{name}")
        if hasattr(module, "__path__"):
            generators.import_recursive(module)
    return list(generators._NodeTestCases)


def _entry(test: Any) -> Entry:
    case_id = f"onnx/{test.name.removeprefix('test_')}"
    if reason := unfit_reason(test.model):
        return Entry(case_id, left_out=reason)
    source = Source(
        project="ONNX",
        test=test.name,
        license="Apache-2.0",
        note=f"onnx {onnx.__version__}",
        tolerance=Tolerance(rtol=float(test.rtol), atol=float(test.atol)),
    )
    inputs, outputs = test.data_sets[0]
    case = node_case(case_id, test.model, inputs, outputs, source)
    if not case.skip and (fault := faulty_body(case, test.name)):
        case = replace(case, skip=fault)
    about = case.op, case.dtypes, encode_case(case), case.digest(), tags_of(case)
    return Entry(case_id, *about, ops=case.ops if case.graph else ())


def main(shard: int, shards: int) -> None:
    warnings.simplefilter("ignore")
    with contextlib.redirect_stdout(sys.stderr):
        entries = [_entry(test) for test in _collect(shard, shards)]
    sys.stdout.buffer.write(msgspec.msgpack.encode(entries))


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
