from xml.etree import ElementTree

import pytest
from unruly import BACKEND, write_spec


@pytest.fixture(autouse=True)
def only_our_plugin_and_xdist(pytester, monkeypatch):
    monkeypatch.setenv("PYTEST_DISABLE_PLUGIN_AUTOLOAD", "1")
    monkeypatch.setenv("PYTEST_ADDOPTS", "-p opconform -p xdist")


@pytest.fixture
def run(pytester, unruly_state):
    pytester.chdir()

    def run(acts, *arguments, backend=BACKEND):
        spec = write_spec(pytester.path / "s.yaml", acts)
        options = f"--opconform={spec}", f"--opconform-backend={backend}"
        return pytester.runpytest_subprocess(*options, *arguments)

    return run


def test_each_case_is_a_test_with_the_same_verdict(run, tmp_path):
    junit = tmp_path / "junit.xml"
    result = run(["behave", "segfault", "wrong", "decline"], f"--junitxml={junit}", "-rs")
    result.assert_outcomes(passed=1, failed=2, skipped=1)
    result.stdout.fnmatch_lines(["*SIGSEGV*", "*got 103.0, wanted -103.0*", "*no such kernel*"])
    names = [case.get("name") for case in ElementTree.parse(junit).iter("testcase")]
    assert names[0] == "s/behave[unruly]"


def test_k_selects_and_support_can_be_required(run):
    result = run(["behave", "decline", "wrong"], "-k", "not wrong", "--opconform-require-support")
    result.assert_outcomes(passed=1, failed=1, deselected=1)


@pytest.mark.parametrize("limit", ["", ",jobs=1"])
def test_xdist(run, limit):
    result = run(["behave", "abort", "dawdle"], "-n", "2", backend=BACKEND + limit)
    result.assert_outcomes(passed=2, failed=1)


def test_a_baseline_gives_strict_xfails(run, tmp_path):
    baseline = tmp_path / "baseline.yaml"
    baseline.write_text("format: 1\nbackends: {unruly: [{case: 's/*', status: fail}]}")
    result = run(["wrong", "behave", "raise"], f"--opconform-baseline={baseline}")
    result.assert_outcomes(xfailed=1, failed=2)
    result.stdout.fnmatch_lines(["*XPASS(strict)*"])


def test_a_dead_device_blames_no_more_cases_and_is_exit_2(run):
    result = run({"a": "behave", "b": "kill_device", "c": "behave"})
    result.assert_outcomes(passed=1, failed=1, skipped=1)
    assert result.ret == 2


def test_a_backend_that_cannot_start_is_a_usage_error(run):
    result = run(["behave"], backend="onnx-backend:module=absent")
    assert result.ret == pytest.ExitCode.USAGE_ERROR
    result.stderr.fnmatch_lines(["*No module named 'absent'*"])


def test_without_its_options_it_collects_and_imports_nothing(pytester):
    write_spec(pytester.path / "s.yaml", ["behave"])
    pytester.makepyfile(
        """
        import sys

        def test_light():
            assert "opconform.pytest_plugin" in sys.modules
            assert {"numpy", "onnx", "yaml", "msgspec", "opconform.api"}.isdisjoint(sys.modules)
        """
    )
    pytester.runpytest_subprocess().assert_outcomes(passed=1)


def test_the_fixture_runs_a_case_in_a_users_own_test(pytester):
    pytester.makepyfile(
        """
        import numpy as np
        from opconform import Case, Tensor

        def negation(golden):
            x, y = (Tensor.of(np.float32([value])) for value in (1, golden))
            return Case(id="mine", op="Neg", opset=18, inputs=(x,), outputs=(y,))

        def test_by_id(opconform_runner):
            assert opconform_runner.check("onnx/abs").route == "native"

        def test_result(opconform_runner):
            assert opconform_runner.run(negation(5), "reference").kind == "value"

        def test_that_fails(opconform_runner):
            opconform_runner.check(negation(5))
        """
    )
    pytester.runpytest_subprocess().assert_outcomes(passed=2, failed=1)


@pytest.mark.parametrize("arguments", [(), ("-n", "2")])
def test_a_named_backend_that_judged_nothing_fails_the_session(run, arguments):
    result = run(["decline"], "--opconform-backend=onnxruntime", *arguments)
    result.assert_outcomes(passed=1, skipped=1)
    assert result.ret == pytest.ExitCode.TESTS_FAILED
    result.stdout.fnmatch_lines(["opconform: no case was judged on unruly"])


def test_last_failed_reruns_our_failures_beside_the_users(run, pytester):
    pytester.makepyfile("def test_mine(): assert False")
    run(["behave", "wrong", "raise"]).assert_outcomes(passed=1, failed=3)
    run(["behave", "wrong", "raise"], "--lf").assert_outcomes(failed=3, deselected=1)


def test_a_printed_node_id_can_be_rerun(run, pytester):
    pytester.makepyfile("def test_mine(): pass")
    lines = run(["behave", "wrong"], "-rf").outlines
    (printed,) = (line.split()[1] for line in lines if line.startswith("FAILED"))
    run(["behave", "wrong"], printed).assert_outcomes(failed=1)
    misspelt = run(["behave", "wrong"], printed.replace("wrong", "wrung"))
    misspelt.stderr.fnmatch_lines(["*did you mean 's/wrong[[]unruly[]]'*"])


def test_the_node_id_of_a_bundled_case_needs_no_other_argument(pytester):
    result = pytester.runpytest_subprocess("../opconform::ops/abs/zeros[onnxruntime]")
    result.assert_outcomes(passed=1)
