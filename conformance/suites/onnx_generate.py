"""`python -m ... SHARD SHARDS` runs a share of ONNX's test generators and prints their entries.

It has a process to itself because the generators reseed NumPy and run only once, on import.
"""

import contextlib
import importlib
import pkgutil
import sys
import warnings
from typing import Any

import msgspec
import numpy as np
import onnx

from opconform.definitions.tags import tags_of
from opconform.model.case import Source, Tolerance
from opconform.suites.onnx_nodes import node_case, unfit_reason
from opconform.suites.onnx_records import Entry, encode_case

# These two take most of the time, so they must fall in different shards.
_SLOWEST = ("lppool", "maxpool")


def _collect(shard: int, shards: int) -> list[Any]:
    generators: Any = importlib.import_module("onnx.backend.test.case.node")
    base: Any = importlib.import_module("onnx.backend.test.case.base")
    # Neither the snippets for ONNX's manual nor the expanded copies of each test are needed.
    base.process_snippet = lambda *args, **kwargs: ("", "")
    generators.function_testcase_helper = lambda *args, **kwargs: ([], 0)
    # Whatever memory happened to hold must not become test data.
    vars(np)["empty"], vars(np)["empty_like"] = np.zeros, np.zeros_like
    names = [module.name for module in pkgutil.iter_modules(generators.__path__)]
    names.sort(key=lambda name: (name not in _SLOWEST, name))
    for name in names[shard::shards]:
        np.random.seed(0)
        module = importlib.import_module(f"{generators.__name__}.{name}")
        if hasattr(module, "__path__"):
            generators.import_recursive(module)
    return [test for test in generators._NodeTestCases if "_expanded" not in test.name]


def _entry(test: Any) -> Entry:
    case_id = f"onnx/{test.name.removeprefix('test_')}"
    op = test.model.graph.node[0].op_type
    if reason := unfit_reason(test.model):
        return Entry(case_id, op, left_out=reason)
    source = Source(
        project="ONNX",
        test=test.name,
        license="Apache-2.0",
        note=f"onnx {onnx.__version__}",
        tolerance=Tolerance(rtol=float(test.rtol), atol=float(test.atol)),
    )
    inputs, outputs = test.data_sets[0]
    case = node_case(case_id, test.model, inputs, outputs, source)
    return Entry(case_id, op, case.dtypes, encode_case(case), case.digest(), tags_of(case))


def main(shard: int, shards: int) -> None:
    warnings.simplefilter("ignore")
    with contextlib.redirect_stdout(sys.stderr):
        entries = [_entry(test) for test in _collect(shard, shards)]
    sys.stdout.buffer.write(msgspec.msgpack.encode(entries))


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
