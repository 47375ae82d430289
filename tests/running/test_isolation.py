import pytest
from unruly import BACKEND, by_name, is_running, wait_for, worker_pids, write_spec

import opconform


@pytest.fixture
def run(unruly_state, tmp_path):
    def run(acts, backend=BACKEND, jobs=1, **options):
        return opconform.run(
            write_spec(tmp_path / "spec.yaml", acts), backend, jobs=jobs, **options
        )

    return run


@pytest.mark.parametrize("jobs", [1, 2])
def test_a_death_costs_only_its_case(run, jobs):
    acts = ["behave", "segfault", "abort", "exit", "exit_quietly", "flood", "read_stdin", "raise"]
    outcome = run([*acts, "decline", "wrong"], jobs=jobs)
    results = by_name(outcome)
    assert {name: result.status for name, result in results.items()} == {
        **dict.fromkeys(["behave", "flood", "read_stdin"], "pass"),
        **dict.fromkeys(["segfault", "abort", "exit", "exit_quietly"], "crash"),
        "raise": "error",
        "decline": "unsupported",
        "wrong": "fail",
    }
    assert "SIGSEGV" in results["segfault"].message
    assert "about to read address 0" in results["segfault"].detail.stderr
    assert "SIGABRT" in results["abort"].message
    assert "status 3" in results["exit"].message
    assert outcome.exit_code == 1


def test_a_hang_is_a_timeout_and_takes_its_children_along(run, unruly_state):
    acts = {"a": "behave", "b": "spawn_and_hang", "c": "flood_forever", "d": "behave"}
    results = by_name(run(acts, timeout=0.5))
    assert [each.status for each in results.values()] == ["pass", "timeout", "timeout", "pass"]
    assert 0 < len(results["c"].detail.stderr) <= 4000
    wait_for(lambda: not any(map(is_running, worker_pids(unruly_state))))


def test_a_death_that_does_not_recur_is_recorded_and_not_blamed(run):
    outcome = run(["behave", "crash_once"])
    result = by_name(outcome)["crash_once"]
    assert (result.status, outcome.exit_code) == ("pass", 0)
    assert "SIGABRT" in result.incident


def test_a_spoilt_worker_is_replaced_before_it_wrongs_other_cases(run):
    results = by_name(run({"a": "behave", "b": "spoil_worker", "c": "behave"}))
    assert [each.status for each in results.values()] == ["pass", "error", "pass"]


@pytest.mark.parametrize("act", ["kill_device", "jam_device"])
def test_a_dead_device_stops_its_backend_and_no_other(run, act):
    outcome = run({"a": "behave", "b": act, "c": "behave"}, [BACKEND, "onnxruntime"])
    statuses = [(each.case, each.status) for each in outcome if each.backend == "unruly"]
    assert statuses == [("spec/a", "pass"), ("spec/b", "crash")]
    assert outcome.counts["onnxruntime"] == {"pass": 3}
    assert outcome.exit_code == 2
    assert "reset=" in outcome.stopped["unruly"]


def test_no_bystander_is_blamed_for_a_device_that_workers_share(run):
    acts = {f"case{at}": "jam_device" if at == 20 else "dawdle" for at in range(40)}
    outcome = run(acts, jobs=2)
    assert {result.status for result in outcome} == {"pass"}
    assert outcome.exit_code == 2


def test_reset_revives_a_device(run, unruly_state):
    backend = f'{BACKEND},reset="rm {unruly_state}/dead"'
    outcome = run({"a": "behave", "b": "kill_device", "c": "behave"}, backend, jobs=2)
    assert [result.status for result in outcome] == ["pass", "crash", "pass"]
    assert outcome.exit_code == 1


def test_a_reset_that_does_not_help_stops_the_backend(run):
    outcome = run({"a": "behave", "b": "kill_device", "c": "behave"}, f"{BACKEND},reset=false")
    assert "exited with status 1" in outcome.stopped["unruly"]
    assert "c" not in by_name(outcome)


def test_the_memory_limit_turns_a_runaway_into_one_crash(run):
    results = by_name(run({"a": "hog_memory", "b": "behave"}, memory_limit=300 << 20))
    assert [each.status for each in results.values()] == ["crash", "pass"]
    assert "300 MiB" in results["a"].message


def test_repeat_finds_a_flaky_case(run):
    results = by_name(run(["behave", "alternate", "wrong"], repeat=4))
    assert [(each.status, each.flaky) for each in results.values()] == [
        ("pass", False),
        ("fail", True),
        ("fail", False),
    ]


def test_jobs_limits_the_workers_of_one_backend(run, unruly_state):
    run({f"case{at}": "behave" for at in range(30)}, [f"{BACKEND},jobs=1", "onnxruntime"], jobs=2)
    assert len(worker_pids(unruly_state)) == 1
