import os
import signal

import pytest
from unruly import BACKEND, is_running, start_cli, wait_for, worker_pids, write_spec

import opconform
from opconform.model.results_file import ResultsFile

MANY = {f"case{at}": "dawdle" for at in range(60)}


def verdicts(results):
    return sorted((each.case, each.backend, each.status, each.digest) for each in results)


@pytest.mark.parametrize(
    ("jobs", "ending"), [(1, signal.SIGINT), (2, signal.SIGINT), (2, signal.SIGTERM)]
)
def test_an_interrupt_leaves_readable_results_and_no_process(unruly_state, tmp_path, jobs, ending):
    spec = write_spec(
        tmp_path / "s.yaml", {**dict.fromkeys("abcd", "behave"), "e": "spawn_and_hang"}
    )
    host = start_cli("run", spec, "-b", BACKEND, "--jobs", jobs, start_new_session=True)
    wait_for((unruly_state / "hanging").exists)
    os.killpg(host.pid, ending)
    _, stderr = host.communicate(timeout=60)
    assert (host.returncode, "Traceback" in stderr) == (130, False)
    assert {result.status for result in ResultsFile(tmp_path / "opconform-results")} == {"pass"}
    assert (tmp_path / "opconform-results" / "index.html").exists()
    wait_for(lambda: not any(map(is_running, worker_pids(unruly_state))))


@pytest.mark.parametrize("jobs", [1, 2])
def test_workers_die_with_their_host_which_holds_the_lock_until_then(unruly_state, tmp_path, jobs):
    spec = write_spec(tmp_path / "s.yaml", ["behave", "hang"])
    with start_cli("run", spec, "-b", BACKEND, "--jobs", jobs, "--out", "out") as host:
        wait_for((unruly_state / "hanging").exists)
        with pytest.raises(opconform.UsageError, match="another run"):
            opconform.run("upstream", "reference", out="out")
        host.kill()
    wait_for(lambda: not any(map(is_running, worker_pids(unruly_state))))
    assert opconform.run("upstream", "reference", out="out", jobs=1).exit_code == 0
    assert ResultsFile(tmp_path / "out/results.previous.jsonl").header.backends[0].label == "unruly"


def test_resume_after_sigkill_loses_and_doubles_nothing(unruly_state, tmp_path):
    spec = write_spec(tmp_path / "s.yaml", {"first": "wrong", **MANY})
    path = tmp_path / "out" / "results.jsonl"
    with start_cli("run", spec, "-b", BACKEND, "--jobs", 2, "--out", "out") as host:
        wait_for(lambda: path.exists() and path.read_bytes().count(b"\n") > 20)
        host.kill()
    os.truncate(path, path.stat().st_size - 9)
    ran = []
    resumed = opconform.run(spec, BACKEND, out="out", resume=True, on_result=ran.append)
    assert 0 < len(ran) < len(MANY)
    assert verdicts(resumed) == verdicts(opconform.run(spec, BACKEND))
    assert resumed.exit_code == 1


def test_resume_refuses_other_cases_or_backends(unruly_state, tmp_path, monkeypatch):
    spec = write_spec(tmp_path / "s.yaml", {"a": "behave"})
    opconform.run(spec, BACKEND, out="out")
    stored = (tmp_path / "out" / "results.jsonl").read_bytes()
    with monkeypatch.context() as patch:
        patch.setenv("UNRULY_VERSION", "2.0")
        with pytest.raises(opconform.UsageError, match="backends changed"):
            opconform.run(spec, BACKEND, out="out", resume=True)
    write_spec(spec, {"a": "dawdle"})
    with pytest.raises(opconform.UsageError, match="cases changed"):
        opconform.run(spec, BACKEND, out="out", resume=True)
    assert (tmp_path / "out" / "results.jsonl").read_bytes() == stored


def test_shards_and_jobs_change_no_verdict():
    def run(jobs, shard=None):
        where = opconform.Filter(ops=["Where", "Abs"], shard=shard)
        return verdicts(opconform.run("generated", "onnxruntime", where, jobs=jobs))

    shards = [run(1, (number, 3)) for number in (1, 2, 3)]
    assert all(shards)
    assert sorted(each for shard in shards for each in shard) == run(2)


def test_a_full_disk_is_a_clear_error(tmp_path):
    def limit_files():
        import resource

        signal.signal(signal.SIGXFSZ, signal.SIG_IGN)
        resource.setrlimit(resource.RLIMIT_FSIZE, (20_000, 20_000))

    backends = [word for at in range(30) for word in ("-b", f"reference:label=r{at}")]
    arguments = "run", "upstream", "--op", "Gemm", *backends, "--out", tmp_path
    host = start_cli(*arguments, preexec_fn=limit_files)
    _, stderr = host.communicate()
    assert (host.returncode, "Traceback" in stderr) == (2, False)
    assert "can't write" in stderr
    assert list(ResultsFile(tmp_path))


def test_out_spares_a_page_that_no_run_wrote(tmp_path):
    (tmp_path / "index.html").write_text("mine")
    with pytest.raises(opconform.UsageError, match="would be lost"):
        opconform.run("upstream", "reference", opconform.Filter(ops="MatMul"), out=tmp_path)
    assert (tmp_path / "index.html").read_text() == "mine"


def test_a_shard_does_not_warn_that_the_others_are_missing(tmp_path):
    where = opconform.Filter(ops="Cast", shard=(1, 2))
    assert opconform.run("upstream", "reference", where, out=tmp_path, jobs=1).warnings == []
