"""The suite `quick` is small, spans every operator, and holds only cases of other suites."""

from collections import Counter
from dataclasses import replace

import pytest

from opconform.graphs.pattern import patterns
from opconform.reference.recipes.draft import Draft
from opconform.reference.recipes.fills import typical
from opconform.reference.registry import operators, operators_from
from opconform.suites.generated import generated_cases
from opconform.suites.graphs import graph_cases
from opconform.suites.quick import _picks, quick_generated_cases, quick_graph_cases
from opconform.suites.selection import Filter, select
from opconform.suites.traits import traits_of

SOME_OPS = ["Add", "Gather", "Softplus"]


def ids_of(refs):
    return [ref.id for ref in refs]


def selected(*suites, **wanted):
    return [found.ref for found in select(suites, Filter(**wanted))]


@pytest.fixture(scope="module")
def quick():
    return selected("quick")


def part(refs, suite):
    return [ref for ref in refs if ref.id.startswith(f"{suite}/")]


def test_it_has_at_most_2000_cases_and_50_to_100_of_them_are_graphs(quick):
    assert 1800 < len(quick) <= 2000, "set _LEAST_GAIN in suites/quick.py anew"
    assert 50 <= len(part(quick, "graphs")) <= 100


def test_every_operator_has_a_case(quick):
    assert {ref.op for ref in part(quick, "generated")} == set(operators_from("bundled"))


def test_only_an_operator_with_no_other_cases_gets_one_in_a_rare_dtype(quick):
    usual = {"float32", "float16", "int8", "uint8", "int32", "int64", "bool"}
    rare = {ref.op for ref in part(quick, "generated") if not usual.issuperset(ref.dtypes)}
    assert "StringConcat" in rare
    assert not any(usual.issuperset(ref.dtypes) for ref in generated_cases(ops=rare))


def test_its_operator_cases_are_those_of_ops_and_generated(quick):
    assert {ref.id.partition("/")[0] for ref in quick} == {"ops", "generated", "graphs"}
    assert ids_of(part(quick, "ops")) == ids_of(selected("ops"))
    assert set(ids_of(part(quick, "generated"))) < set(ids_of(generated_cases()))


@pytest.mark.slow
def test_its_graphs_are_those_of_graphs(quick):
    ours = {ref.id: ref.load().digest() for ref in part(quick, "graphs")}
    theirs = {ref.id: ref.load().digest() for ref in graph_cases(ids=ours) if ref.id in ours}
    assert ours == theirs


def test_every_family_of_patterns_has_a_graph_with_several_runs(quick):
    firsts = {ref.id.split("/")[1]: ref for ref in reversed(part(quick, "graphs"))}
    assert firsts.keys() == {pattern.name.partition("/")[0] for pattern in patterns()}
    assert all(ref.load().then for ref in firsts.values())


def test_a_seed_changes_values_and_no_id(quick):
    ours = [ref for ref in part(quick, "generated") if ref.op in SOME_OPS]
    theirs = list(quick_generated_cases(7, SOME_OPS))
    assert ids_of(theirs) == ids_of(ours)
    assert any(a.load().digest() != b.load().digest() for a, b in zip(ours, theirs, strict=True))
    assert ids_of(quick_graph_cases(7)) == ids_of(part(quick, "graphs"))


@pytest.mark.parametrize("other", ["generated", "ops"])
def test_with_a_suite_that_it_draws_on_no_case_comes_twice(quick, other):
    wanted = {"ops": SOME_OPS, "keyword": "not graphs/"}
    ours = [ref.id for ref in quick if ref.op in SOME_OPS]
    both = Counter(ids_of(selected("quick", other, **wanted)))
    assert both == dict.fromkeys(ours + ids_of(selected(other, **wanted)), 1)


def test_a_new_pair_of_traits_wins_over_one_that_a_pick_already_has(monkeypatch):
    settings = [("a", "a"), ("b", "b"), ("a", "a"), ("a", "b")]
    offered = [
        Draft("float32", "x", [typical("float32", (2, 3))], {"one": one, "two": two})
        for one, two in settings
    ]
    seen = []
    for least in range(200, 0, -1):
        monkeypatch.setattr("opconform.suites.quick._LEAST_GAIN", least)
        seen += _picks(operators()["Relu"], offered) - set(seen)
    assert seen == [0, 1, 3, 2]


def test_a_case_with_nothing_to_compute_does_not_stand_for_its_attributes():
    full = Draft("float32", "a", [typical("float32", (2, 3))], {"axis": 1})
    empty = replace(full, inputs=[typical("float32", (0, 3))])
    assert ("attribute", "axis") in traits_of(full, {"axis": 0}, ())
    assert ("attribute", "axis") not in traits_of(full, {"axis": 1}, ())
    assert ("attribute", "axis") not in traits_of(empty, {"axis": 0}, ())
