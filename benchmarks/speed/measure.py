"""Measures opconform beside its yardsticks: whole processes, taking turns, medians.

Usage: measure.py [--rounds N] [TOPIC ...]. docs/performance.md has the figures.
"""

import argparse
import os
import pickle
import random
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path

HERE = Path(__file__).parent
OPCONFORM = str(Path(sys.executable).with_name("opconform"))
ON_ORT = ("-b", "onnxruntime", "--exit-zero")
FUZZED = 2000
MINILM = ("Xenova/all-MiniLM-L6-v2", "onnx/model.onnx")


@dataclass(frozen=True)
class Job:
    command: Sequence[str]
    before: Callable[[], object] = lambda: None
    one_core: bool = False
    exit_codes: tuple[int, ...] = (0,)


@dataclass(frozen=True)
class Cost:
    seconds: float
    megabytes: float  # the peak of the largest process


def run_once(job: Job) -> Cost:
    def pin() -> None:
        os.sched_setaffinity(0, {min(os.sched_getaffinity(0))})

    job.before()
    started = time.perf_counter()
    child = subprocess.Popen(
        job.command,
        stdout=subprocess.DEVNULL,
        stderr=subprocess.DEVNULL,
        preexec_fn=pin if job.one_core else None,
    )
    _, status, usage = os.wait4(child.pid, 0)
    child.returncode = os.waitstatus_to_exitcode(status)
    if child.returncode not in job.exit_codes:
        sys.exit(f"exit status {child.returncode} from {' '.join(job.command)}")
    return Cost(time.perf_counter() - started, usage.ru_maxrss / 1024)


def medians(rounds: int, *jobs: Job) -> list[Cost]:
    samples = zip(*([run_once(job) for job in jobs] for _ in range(rounds)), strict=True)
    return [
        Cost(
            statistics.median(cost.seconds for cost in costs),
            statistics.median(cost.megabytes for cost in costs),
        )
        for costs in samples
    ]


def row(work: str, ours: float, beside: str, theirs: float, most: float, unit: str = "s") -> None:
    """`most` is the greatest ratio that meets the target."""
    ratio = ours / theirs
    verdict = "met" if ratio <= most else "missed"
    print(
        f"| {work} | {ours:.2f} {unit} | {beside} | {theirs:.2f} {unit} "
        f"| {ratio:.2f} | {most:.3g} | {verdict} |",
        flush=True,
    )


def python(code: str) -> Job:
    return Job([sys.executable, "-c", code])


def write_programs() -> None:
    import opconform
    from opconform.running.prepared import Prepared

    lowering = "opconform.adapters.lowerings.onnx_model:lower"
    unexpanded = opconform.cases("onnx", opconform.Filter(exclude=["_expanded"]))
    runnable = (case for case in unexpanded if not case.skip)
    programs = [Prepared(case).program(lowering) for case in runnable]
    Path("programs").write_bytes(pickle.dumps([(p.payload, dict(p.inputs)) for p in programs]))


def onnx_suite(rounds: int) -> None:
    # In a child, because a process's peak memory passes to the children that it forks.
    subprocess.run([sys.executable, __file__, "--write-programs"], check=True)
    ours = [OPCONFORM, "run", "onnx", "--exclude", "_expanded", *ON_ORT]
    pytest = [sys.executable, "-m", "pytest", "-q", "--tb=no", "-p", "no:cacheprovider"]
    shutil.copy(HERE / "onnx_own_runner.py", "test_onnx.py")
    first, second, own, bare = medians(
        rounds,
        Job(ours, before=lambda: shutil.rmtree(os.environ["OPCONFORM_CACHE"])),
        Job(ours),
        Job([*pytest, "test_onnx.py"], exit_codes=(0, 1)),
        Job([sys.executable, str(HERE / "bare_loop.py"), "programs"]),
    )
    row("`run onnx`, second run", second.seconds, "ONNX's own runner", own.seconds, 1 / 10)
    row("`run onnx`, second run", second.seconds, "a bare loop", bare.seconds, 1.5)
    row("`run onnx`, first run", first.seconds, "ONNX's own runner", own.seconds, 1)


def jobs(rounds: int) -> None:
    command = [OPCONFORM, "run", "generated", *ON_ORT, "--jobs"]
    two, one = medians(rounds, Job([*command, "2"]), Job([*command, "1"], one_core=True))
    row("`generated`, `--jobs 2`", two.seconds, "`--jobs 1` on one core", one.seconds, 1 / 1.6)


def start_up(rounds: int) -> None:
    one_case = ["generated", "--op", "Abs", "-k", "float32/nan", *ON_ORT]
    usage, case, imports = medians(
        3 * rounds,
        Job([OPCONFORM, "--help"]),
        Job([OPCONFORM, "run", *one_case]),
        python("import onnxruntime, onnx"),
    )
    row("`--help`", usage.seconds, "importing onnxruntime and onnx", imports.seconds, 1)
    row("one case", case.seconds, "importing onnxruntime and onnx", imports.seconds, 3)


def write_spec(path: Path, cases: int, length: int) -> None:
    numbers = random.Random(path.name)
    path.parent.mkdir(exist_ok=True)
    with path.open("w") as file:
        file.write("format: 1\nop: Neg\ncases:\n")
        for number in range(cases):
            values = [round(numbers.uniform(-9, 9), 5) for _ in range(length)]
            file.write(
                f"  - name: case{number}\n"
                f"    inputs: [{{dtype: float32, data: {values}}}]\n"
                f"    outputs: [{{dtype: float32, data: {[-each for each in values]}}}]\n"
            )


def scaling(rounds: int) -> None:
    for folder, files in (("few", 10), ("many", 100)):
        for number in range(files):
            write_spec(Path(folder, f"spec{number}.yaml"), 1000, 8)
    few, many = medians(rounds, *(Job([OPCONFORM, "run", at, *ON_ORT]) for at in ("few", "many")))
    row("100,000 cases", many.seconds, "10,000 cases", few.seconds, 11)
    row("100,000 cases", many.megabytes, "10,000 cases", few.megabytes, 2, "MB")


def loading(rounds: int) -> None:
    write_spec(Path("heavy.yaml"), 100, 5000)
    ours, theirs = medians(
        rounds,
        Job([OPCONFORM, "list", "heavy.yaml"]),
        python("import yaml; yaml.load(open('heavy.yaml'), yaml.CSafeLoader)"),
    )
    row("loading a million numbers", ours.seconds, "`CSafeLoader`", theirs.seconds, 1 / 3)


def graphs(rounds: int) -> None:
    (cost,) = medians(rounds, Job([OPCONFORM, "run", "graphs", *ON_ORT]))
    with Path("opconform-results/results.jsonl").open("rb") as lines:
        cases = sum(1 for _ in lines) - 1
    row(f"`run graphs`, {cases:,} cases", cost.seconds, "50 a second", cases / 50, 1)


def fuzzing(rounds: int) -> None:
    command = [OPCONFORM, "fuzz", "-b", "onnxruntime", "--cases", str(FUZZED), "--jobs", "2"]
    (cost,) = medians(rounds, Job(command, exit_codes=(0, 1)))
    row(f"fuzzing {FUZZED:,} cases", cost.seconds, "50 a second", FUZZED / 50, 1)


def model(rounds: int) -> None:
    download = f"import huggingface_hub as hub; print(hub.hf_hub_download(*{MINILM}))"
    file = subprocess.check_output([sys.executable, "-c", download], text=True).strip()
    (cost,) = medians(rounds, Job([OPCONFORM, "model", file, "--dim", "sequence_length=16"]))
    row("`model`, MiniLM on 16 tokens", cost.seconds, "its target", 30, 1)
    row("the same, peak of the largest process", cost.megabytes, "its target", 2048, 1, "MB")


TOPICS = {
    topic.__name__: topic
    for topic in (onnx_suite, jobs, start_up, scaling, loading, graphs, fuzzing, model)
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("topics", nargs="*", metavar="TOPIC", help=", ".join(TOPICS))
    parser.add_argument("--rounds", type=int, default=3)
    parser.add_argument("--write-programs", action="store_true", help=argparse.SUPPRESS)
    args = parser.parse_args()
    if args.write_programs:
        write_programs()
        return
    print("| Work | Cost | Beside | Cost | Ratio | Target, at most | |\n" + "|---" * 7 + "|")
    with tempfile.TemporaryDirectory() as scratch:
        os.environ.update(ORT_DISABLE_TELEMETRY="1", OPCONFORM_CACHE=f"{scratch}/cache")
        # An installed package has its bytecode; an editable one must be allowed to write it.
        os.environ.pop("PYTHONDONTWRITEBYTECODE", None)
        os.chdir(scratch)
        for topic in args.topics or TOPICS:
            TOPICS[topic](args.rounds)


if __name__ == "__main__":
    main()
