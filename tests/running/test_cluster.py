import json
import os
import subprocess
import sys
from contextlib import ExitStack
from pathlib import Path

import pytest
from unruly import BACKEND, is_running, start_cli, wait_for, worker_pids, write_spec

import opconform

pytestmark = [pytest.mark.slow, pytest.mark.runtime("distributed")]
LOOPBACK = ["--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0"]


@pytest.fixture
def cluster(unruly_state, tmp_path):
    """An address, then two workers and the scheduler. Only the first has the unruly backend."""
    from distributed import Client

    with ExitStack() as stack:

        def start(*arguments, **variables):
            command = [sys.executable, "-m", "dask", *arguments, *LOOPBACK]
            process = subprocess.Popen(command, env=os.environ | variables)
            stack.callback(process.wait)
            stack.callback(process.kill)
            return process

        about = tmp_path / "scheduler.json"
        scheduler = start("scheduler", "--port", "0", "--scheduler-file", str(about))
        wait_for(lambda: about.exists() and about.read_text().endswith("}"))
        address = json.loads(about.read_text())["address"]
        worker = "worker", address, "--nthreads", "1", "--no-nanny"
        cache = str(tmp_path / "cache")
        workers = [start(*worker), start(*worker, PYTHONPATH="", OPCONFORM_CACHE=cache)]
        with Client(address, set_as_default=False) as client:
            client.wait_for_workers(2, timeout=120)
        yield address, [*workers, scheduler]


def verdicts(results):
    return sorted((each.case, each.backend, each.status, each.kind) for each in results)


def test_verdicts_equal_a_local_runs_though_a_worker_is_killed(cluster):
    address, workers = cluster
    seen = []

    def kill_one_midway(result):
        seen.append(result)
        if len(seen) == 300:
            workers[0].kill()

    spread = opconform.run("onnx", "onnxruntime", scheduler=address, on_result=kill_one_midway)
    assert workers[0].poll() is not None
    assert verdicts(spread) == verdicts(opconform.run("onnx", "onnxruntime"))


def test_cases_go_only_to_workers_that_have_the_backend(cluster, tmp_path, unruly_state):
    address, _ = cluster
    acts = {f"case{at}": "segfault" if at == 7 else "behave" for at in range(40)}
    spec = write_spec(tmp_path / "s.yaml", acts)
    run = opconform.run(spec, [BACKEND, "onnxruntime"], scheduler=address)
    assert run.counts == {"unruly": {"pass": 39, "crash": 1}, "onnxruntime": {"pass": 40}}
    wait_for(lambda: not any(map(is_running, worker_pids(unruly_state))))
    with pytest.raises(opconform.BackendError, match="no worker of the cluster has"):
        opconform.run(spec, "onnx-backend:module=absent", scheduler=address)


def test_losing_the_last_worker_that_has_a_backend_stops_it(cluster, tmp_path):
    address, workers = cluster
    spec = write_spec(Path(tmp_path, "s.yaml"), {f"case{at}": "dawdle" for at in range(200)})
    run = opconform.run(spec, BACKEND, scheduler=address, on_result=lambda _: workers[0].kill())
    assert run.exit_code == 2
    assert run.counts["unruly"].keys() == {"pass"}


def test_losing_the_scheduler_is_one_message_and_keeps_the_results(cluster, tmp_path):
    address, (*_, scheduler) = cluster
    spec = write_spec(tmp_path / "s.yaml", {f"case{at}": "dawdle" for at in range(400)})
    results = tmp_path / "out" / "results.jsonl"
    host = start_cli("run", spec, "-b", BACKEND, "--scheduler", address, "--out", results.parent)
    wait_for(lambda: results.exists() and results.read_text().count("\n") > 1)
    scheduler.kill()
    _, errors = host.communicate(timeout=120)
    assert host.returncode == 2
    assert f"lost the Dask scheduler at {address}" in errors
    assert "Traceback" not in errors
    assert results.with_name("index.html").exists()
