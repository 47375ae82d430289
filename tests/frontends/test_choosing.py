"""Choosing what runs: -k, --exclude, tags, --last-failed, --max-failures and Case objects."""

import numpy as np
import pytest
from unruly import BACKEND, by_name, write_spec

import opconform
from opconform import Case, Filter, Tensor
from opconform.cli import main

IDS = ("conv,pads=1", "conv_int8", "Not", "a or b", "f(x)")


def negation(case_id, values=(1.0,), **fields):
    return Case(id=case_id, op="Neg", opset=18, inputs=(Tensor.of(np.float32(values)),), **fields)


@pytest.fixture
def listed(tmp_path, capsys):
    opconform.write_specs(tmp_path / "s.yaml", map(negation, IDS))

    def listed(*arguments):
        main(["list", str(tmp_path / "s.yaml"), *arguments])
        printed = capsys.readouterr()
        return printed.out.splitlines(), printed.err

    return listed


@pytest.mark.parametrize(
    ("arguments", "chosen"),
    [
        (["-k", "conv and not int8"], ["conv,pads=1"]),
        (["-k", "(PADS=1 or int8) and conv"], ["conv,pads=1", "conv_int8"]),
        (["-k", "int8 or pads and Not"], ["conv_int8"]),
        (["-k", "not"], ["Not"]),
        (["-k", "f(x)"], ["f(x)"]),
        (["-k", " or "], ["a or b"]),
        (["-k", "c*8"], ["conv_int8"]),
        (["-k", "int8", "-k", "not"], ["conv_int8", "Not"]),
        (["-k", "conv", "--exclude", "int8"], ["conv,pads=1"]),
        (["--exclude", "conv", "--exclude", "not Not"], ["Not"]),
        (["-k", ""], list(IDS)),
    ],
)
def test_keywords(listed, arguments, chosen):
    assert listed(*arguments)[0] == chosen


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        (["-k", "conv and"], "a word is missing at its end"),
        (["-k", "conv int8"], "`and` or `or` is missing before 'int8'"),
        (["-k", "conv", "-k", "cnov"], "-k 'cnov' matches no case"),
        (["--exclude", "cnov"], "--exclude 'cnov' matches no case"),
        (["--exclude", "conv"], "--exclude left out 2 of 5"),
        (["--dtype", "fp16"], "did you mean 'float16'"),
    ],
)
def test_what_is_left_out_is_said(listed, arguments, words):
    assert words in listed(*arguments)[1]


@pytest.mark.parametrize(
    ("tag", "holds"),
    [
        ("high-rank", lambda values: values.ndim > 4),
        ("empty", lambda values: not values.size),
        ("nan", lambda values: np.isnan(values.astype(float)).any()),
        ("negative-zero", lambda values: np.signbit(values[values == 0].astype(float)).any()),
    ],
)
def test_tags_follow_from_the_tensors_in_every_suite(tag, holds):
    suites, ops = ["ops", "onnx", "generated"], ["AveragePool", "Ceil", "Transpose"]
    where = {"ops": ops, "dtypes": "float32"}
    cases = opconform.cases(suites, Filter(**where))
    wanted = {case.id for case in cases if holds(case.inputs[0].values)}
    assert wanted
    assert wanted <= {case.id for case in opconform.cases(suites, Filter(tags=tag, **where))}


def test_a_result_has_the_derived_tags_and_axes_give_none():
    axes = Tensor.of(np.int64([]), const=True)
    data = Tensor.of(np.float32([np.inf]))
    case = Case(id="a", op="ReduceSum", opset=18, inputs=(data, axes), tags=("mine",))
    assert [each.tags for each in opconform.run(case, "reference")] == [("mine", "inf")]


@pytest.mark.usefixtures("unruly_state")
def test_last_failed_takes_the_earlier_runs_failures_suites_and_backends(tmp_path):
    spec, out = tmp_path / "s.yaml", tmp_path / "out"
    with pytest.raises(opconform.UsageError, match="needs an earlier run"):
        opconform.run(spec, BACKEND, out=out, last_failed=True)
    write_spec(spec, {"a": "behave", "b": "wrong", "c": "raise", "d": "decline"})
    opconform.run(spec, BACKEND, out=out, jobs=1)
    write_spec(spec, {"a": "behave", "b": "behave", "c": "raise", "d": "decline"})
    again = by_name(opconform.run(out=out, jobs=1, last_failed=True))
    assert {name: each.status for name, each in again.items()} == {"b": "pass", "c": "error"}
    assert by_name(opconform.run(out=out, jobs=1, last_failed=True)).keys() == {"c"}


@pytest.mark.usefixtures("unruly_state")
@pytest.mark.parametrize("jobs", [1, 2])
def test_max_failures_stops_a_run_that_can_be_resumed(tmp_path, jobs):
    spec = write_spec(tmp_path / "s.yaml", {f"case{at}": "wrong" for at in range(6)})
    options = {"out": tmp_path / "out", "jobs": jobs}
    stopped = opconform.run(spec, BACKEND, max_failures=2, **options)
    assert (len(list(stopped)), stopped.stopped_early, stopped.exit_code) == (2, True, 1)
    resumed = opconform.run(spec, BACKEND, max_failures=4, resume=True, **options)
    assert (len(by_name(resumed)), resumed.stopped_early) == (6, False)


def test_run_takes_case_objects_beside_suites():
    wrong = negation("wrong", outputs=(Tensor.of(np.float32([5])),))
    built = (each for each in (negation("right"), wrong, "ops"))
    run = opconform.run(built, "onnxruntime", Filter(ops="Neg"), jobs=2)
    assert {name: by_name(run)[name].status for name in ("right", "wrong")} == {
        "right": "pass",
        "wrong": "fail",
    }
    assert any(result.suite == "ops" for result in run)


@pytest.mark.parametrize(
    ("targets", "words"),
    [
        ([negation("a"), negation("a")], "two cases have the id a"),
        (Case(id="a", op="Neg", opset=18, inputs=()), "a: "),
        (5, "not 5"),
        (iter([]), "no case was given"),
    ],
)
def test_what_cannot_be_run_is_a_usage_error(targets, words):
    with pytest.raises(opconform.UsageError, match=words):
        opconform.run(targets, "reference")


def test_written_specs_read_back_and_replace_nothing_unasked(tmp_path):
    path = tmp_path / "new" / "s.yaml"
    cases = [negation("x/small", [np.nan, -0.0]), negation("y/large", np.arange(5000))]
    opconform.write_specs(path, cases)
    opconform.write_specs(path, cases)
    with pytest.raises(opconform.UsageError, match="overwrite=True"):
        opconform.write_specs(path, cases[0])
    read = [(case.id, case.digest()) for case in opconform.cases(path)]
    assert read == [(case.id, case.digest()) for case in cases]
    opconform.write_specs(path, cases[0], overwrite=True)
    assert len(list(opconform.cases(path))) == 1


def test_the_default_backends_must_judge_something():
    assert opconform.run(negation("a"), jobs=1).exit_code == 0
    assert opconform.run(negation("a", skip="disputed"), jobs=1).exit_code == 1
    x, y = (Tensor.of(np.array([each], "bfloat16")) for each in (0, 0))
    lacking = opconform.run(Case(id="a", op="Sinh", opset=22, inputs=(x,), outputs=(y,)), jobs=1)
    assert (lacking.exit_code, lacking.warnings) == (0, ["no case was judged on onnxruntime"])
