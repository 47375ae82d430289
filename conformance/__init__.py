"""Operator conformance tests for ML runtimes.

The names in `__all__`, here and in `opconform.adapters` and `opconform.operators`, are the public
API.
"""

from importlib import import_module
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from opconform.api import Session, cases, run, run_model, write_specs
    from opconform.model.case import Case, GraphNode, Quant, Rerun, Source, Tensor, Tolerance
    from opconform.model.errors import BackendError, SpecError, UsageError
    from opconform.model.result import (
        BackendInfo,
        DepthPoint,
        Detail,
        Element,
        Header,
        Mismatch,
        ModelFacts,
        NodeSketch,
        NotableNodes,
        Result,
        TensorSketch,
    )
    from opconform.suites.selection import Filter
    from opconform.whole_run import Run

__all__ = [
    "BackendError",
    "BackendInfo",
    "Case",
    "DepthPoint",
    "Detail",
    "Element",
    "Filter",
    "GraphNode",
    "Header",
    "Mismatch",
    "ModelFacts",
    "NodeSketch",
    "NotableNodes",
    "Quant",
    "Rerun",
    "Result",
    "Run",
    "Session",
    "Source",
    "SpecError",
    "Tensor",
    "TensorSketch",
    "Tolerance",
    "UsageError",
    "cases",
    "run",
    "run_model",
    "write_specs",
]

_HOMES = {
    "api": ("Session", "cases", "run", "run_model", "write_specs"),
    "model.case": ("Case", "GraphNode", "Quant", "Rerun", "Source", "Tensor", "Tolerance"),
    "model.errors": ("BackendError", "SpecError", "UsageError"),
    "model.result": (
        "BackendInfo",
        "DepthPoint",
        "Detail",
        "Element",
        "Header",
        "Mismatch",
        "ModelFacts",
        "NodeSketch",
        "NotableNodes",
        "Result",
        "TensorSketch",
    ),
    "whole_run": ("Run",),
    "suites.selection": ("Filter",),
}

if not TYPE_CHECKING:

    def __getattr__(name: str) -> object:
        # pytest imports this package in every project that has it installed, so it must be light.
        for module, names in _HOMES.items():
            if name in names:
                return getattr(import_module(f"{__name__}.{module}"), name)
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
