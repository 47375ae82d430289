import os
import shlex
import sys
from dataclasses import replace
from pathlib import Path

import numpy as np
import onnx
import pytest
from small_cases import results_on

import opconform
from opconform import Case, Filter, GraphNode, Rerun, Tensor, UsageError
from opconform.adapters import ONNX_LOWERING
from opconform.running.prepared import Prepared

SUPPORT = Path(__file__).parents[1] / "support"


def x(*values, shape=None):
    return Tensor.of(np.float32(values).reshape(shape or -1), name="x")


GRAPH = Case(
    id="abs_of_neg",
    opset=18,
    graph=(GraphNode("Neg", ["x"], ["t"]), GraphNode("Abs", ["t"], ["y"], name="magnitude")),
    inputs=(x(1, -2),),
    outputs=(Tensor("float32", None, name="y"),),
)
RERUN = replace(GRAPH, then=(Rerun((x(3, -4),)), Rerun((x(-5, 6),))))
RESIZED = replace(GRAPH, then=(Rerun((x(3, -4, 5),)), Rerun((x(7),))))
ONE_OPERATOR = Case(id="neg", op="Neg", opset=18, inputs=(x(1, -2),), then=RERUN.then)


@pytest.fixture
def faulty(monkeypatch):
    monkeypatch.setenv("PYTHONPATH", str(SUPPORT))
    return lambda fault, *cases: results_on(
        f"onnx-backend:module=stateful_backend,device={fault}", *cases
    )


def test_an_honest_backend_passes(faulty):
    results = faulty("CPU", GRAPH, RERUN, RESIZED, ONE_OPERATOR)
    assert [(result.status, result.blame) for result in results] == [("pass", None)] * 4
    assert [(result.op, result.ops) for result in results[::3]] == [
        ("(graph)", ("Neg", "Abs")),
        ("Neg", ("Neg",)),
    ]


def test_a_wrong_kernel_is_named(faulty):
    for result in faulty("abs-is-identity", GRAPH, RERUN):
        assert (result.status, result.blame, result.culprits) == ("fail", "kernel", [["magnitude"]])
        assert "'magnitude'" in result.message


def test_a_wrong_rewrite_blames_no_kernel(faulty):
    (result,) = faulty("drops-abs-after-neg", GRAPH)
    assert (result.status, result.blame, result.culprits) == ("fail", "combination", [])
    assert [node.name for node in result.detail.graph] == ["t", "magnitude"]


def test_an_error_is_unsupported_if_a_node_alone_is(faulty):
    (result,) = faulty("refuses-abs", GRAPH)
    assert (result.status, result.message) == ("unsupported", "its Abs 'magnitude': no Abs")


def test_a_stale_answer_is_blamed_on_the_rerun(faulty):
    once, *again = faulty("stale", GRAPH, RERUN, ONE_OPERATOR)
    assert once.status == "pass"
    for result in again:
        assert (result.status, result.blame, result.detail.run) == ("fail", "rerun", 2)
        assert result.message.startswith("run 2 of 3: ")
        assert result.detail.inputs[0].first == ["3.0", "-4.0"]


def test_a_death_in_a_later_run_costs_one_case(faulty):
    died, next_case = faulty("dies-on-third-run", RERUN, GRAPH)
    assert (died.status, died.blame, died.detail.run) == ("crash", "rerun", 3)
    assert next_case.status == "pass"


@pytest.mark.parametrize(
    ("fault", "case", "words"),
    [
        ("works-in-place", GRAPH, "it changed its input x"),
        ("works-in-place", replace(ONE_OPERATOR, then=()), "it changed its input x0"),
        ("reuses-its-output", RERUN, "run 2 of 3: it changed an output of an earlier run"),
    ],
)
def test_right_values_in_the_callers_memory_fail(faulty, fault, case, words):
    (result,) = faulty(fault, case)
    assert (result.status, result.kind) == ("fail", "overwrite")
    assert result.message.startswith(words)


def test_a_runner_that_keeps_nothing_gets_a_skip():
    command = shlex.join([sys.executable, "-IS", str(SUPPORT / "wire_runner.py"), "none"])
    again = replace(ONE_OPERATOR, op="Identity")
    rerun, graph = results_on(f'command:cmd="{command}"', again, GRAPH)
    assert (rerun.status, "can't keep a program" in rerun.message) == ("skip", True)
    assert (graph.status, "no graph" in graph.message) == ("skip", True)


def test_only_lengths_that_vary_are_symbolic():
    def run(rows, columns):
        shapes = {"a": (rows, 3, columns), "b": (rows, 1, 1)}
        return tuple(Tensor.of(np.ones(shapes[name], np.float32), name=name) for name in shapes)

    graph = (GraphNode("Add", ["a", "b"], ["y"]),)
    case = replace(GRAPH, graph=graph, inputs=run(2, 4), then=(Rerun(run(5, 1)),))
    first, later = Prepared(case).programs(ONNX_LOWERING)
    model = onnx.load_from_string(first.payload)
    assert [
        [dim.dim_param or dim.dim_value for dim in value.type.tensor_type.shape.dim]
        for value in (*model.graph.input, *model.graph.output)
    ] == [["n0", 3, "n1"], ["n0", 1, 1], [0, 3, 0]]
    assert later.inputs[0][1].shape == (5, 3, 1)


def test_op_selects_a_graph_by_any_of_its_operators():
    def chosen(op):
        return [case.id for case in opconform.cases([GRAPH, ONE_OPERATOR], Filter(ops=[op]))]

    assert (chosen("abs"), chosen("Neg")) == (["abs_of_neg"], ["abs_of_neg", "neg"])


@pytest.mark.parametrize(
    ("change", "words"),
    [
        ({"graph": ()}, "needs an 'op', or a 'graph'"),
        ({"graph": ({"op": "Neg"},)}, "tuple of GraphNodes"),
        ({"graph": (GraphNode("Neg", "x", "y"),)}, "lists of names"),
        ({"then": ((x(1),),)}, "tuple of Reruns"),
    ],
)
def test_a_mistake_in_python_is_named(change, words):
    with pytest.raises(UsageError, match=words):
        opconform.run([replace(GRAPH, **change)], "reference")


KNOWN = Filter(keyword="ops/graphs/")


def test_the_optimiser_is_on_unless_it_is_switched_off():
    run = opconform.run("ops", ["onnxruntime", "onnxruntime:optimization=none,label=plain"], KNOWN)
    assert [(r.case, r.backend, r.blame) for r in run if r.status != "pass"] == [
        ("ops/graphs/layer_norm_without_keepdims", "onnxruntime", "combination")
    ]


@pytest.mark.slow
def test_an_old_release_merges_the_casts():
    backend = f"onnxruntime:python={os.environ['OLD_ONNXRUNTIME_PYTHON']}"
    (result,) = opconform.run("ops", backend, Filter(ids=["ops/graphs/cast_to_int_then_bool"]))
    assert (result.status, result.blame) == ("fail", "combination")


@pytest.mark.slow
@pytest.mark.parametrize(
    "backend",
    [
        pytest.param(name, marks=pytest.mark.runtime(name))
        for name in (
            *("onnx-reference", "openvino", "opencv", "tract", "torch", "executorch"),
            *("jax", "tensorflow", "litert"),
        )
    ],
)
def test_every_runtime_takes_a_graph_and_runs_it_again(backend):
    graph, rerun, resized = results_on(backend, GRAPH, RERUN, RESIZED)
    assert (graph.status, graph.route, rerun.status) == ("pass", "composed", "pass")
    builds_shapes_in = backend in ("torch", "executorch", "litert")
    assert resized.status == ("skip" if builds_shapes_in else "pass")


def test_a_runtime_may_refuse_limits_that_cross_while_those_are_undefined():
    case = Case(id="clip", op="Clip", opset=10, attrs={"min": 3.0, "max": 1.0}, inputs=(x(1, 4),))
    (result,) = results_on("onnxruntime", case)
    assert (result.status, "undefined before opset 13" in result.message) == ("skip", True)
