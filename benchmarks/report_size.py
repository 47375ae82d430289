"""Measures the HTML report on a large made-up run: writing it, its size, opening and filtering it.

    python benchmarks/report_size.py [--results 200000] [--failing 0.05] [--keep DIR]

Needs Linux, playwright, and `chromium` on PATH.
"""

import argparse
import random
import shutil
import statistics
import subprocess
import sys
import tempfile
from pathlib import Path

from playwright.sync_api import sync_playwright

from opconform.model.result import (
    BackendInfo,
    Detail,
    Element,
    Header,
    Mismatch,
    Result,
    Status,
    TensorSketch,
)
from opconform.model.results_file import RESULTS_NAME, encode_line

BACKENDS = 8
OPERATORS = 200
DTYPES = ("float32", "float16", "float64", "int32", "int8")
REPEATS = 5
QUIET = ["--disable-gpu", "--disable-quic", "--disable-background-networking", "--disable-sync"]
FILTERS = (
    "op=Operator7",
    "status=failing",
    "q=stride%3D2+float16",
    "view=failures",
    "view=cases",
    "",
)

# A process of its own, so that its peak memory is the report's alone.
WRITE = """
import re, sys, time, psutil, msgspec
from pathlib import Path
before, start = psutil.Process().memory_info().rss, time.process_time()
from opconform.reports.html import write_html
from opconform.reports.merge import open_runs
write_html(open_runs([Path(sys.argv[1])], print), Path(sys.argv[1], "index.html"))
peak = 1024 * int(re.search("VmHWM:(.*)kB", Path("/proc/self/status").read_text())[1])
print(time.process_time() - start, (peak - before) / 1e6)
"""
PAINTED = "await new Promise(done => requestAnimationFrame(() => setTimeout(done)))"
TIME_FILTER = f"""async (hash) => {{
  const start = performance.now();
  await new Promise(done => {{
    addEventListener("hashchange", done, {{once: true}});
    location.hash = hash;
  }});
  {PAINTED};
  return performance.now() - start;
}}"""


def made_up_detail(rng: random.Random, dtype: str) -> Detail:
    def value() -> str:
        return f"{rng.gauss(0, 3):.8g}"

    elements = [
        Element(index=[0, rng.randrange(16), i], got=value(), wanted=value(), allowed="1.2e-06")
        for i in range(8)
    ]
    mismatch = Mismatch(
        output=0,
        shape=[1, 16, 32],
        wrong=rng.randrange(8, 512),
        judged=512,
        worst=elements[0],
        samples=elements,
        picture=["".join(rng.choices("0009", k=32)) for _ in range(16)],
        fingerprint=rng.randbytes(8).hex(),
    )
    inputs: list[TensorSketch | None] = [
        TensorSketch(dtype=dtype, shape=[1, 16, 32], first=[value() for _ in range(16)])
        for _ in range(2)
    ]
    return Detail(attrs={"axis": str(rng.randrange(3))}, inputs=inputs, mismatch=mismatch)


def write_run(folder: Path, results: int, failing: float) -> None:
    rng = random.Random(0)
    backends = [BackendInfo(label=f"b{i}", name=f"b{i}", version="1.0") for i in range(BACKENDS)]
    header = Header(backends=backends, cases=results // BACKENDS, suites=["generated"])
    with (folder / RESULTS_NAME).open("wb") as file:
        file.write(encode_line(header))
        for number in range(header.cases):
            op, dtype = f"Operator{number % OPERATORS}", rng.choice(DTYPES)
            case = f"generated/{op}/{dtype}/stride={rng.randrange(4)}/rank={number % 5}/{number}"
            digest = rng.randbytes(8).hex()
            for backend in backends:
                status: Status = "unsupported" if rng.random() < 0.2 else "pass"
                message = f"no kernel for {op} on {dtype}" if status == "unsupported" else ""
                detail = made_up_detail(rng, dtype) if rng.random() < failing else None
                if detail and detail.mismatch:
                    status, message = "fail", f"{detail.mismatch.wrong} of 512 elements are wrong"
                result = Result(
                    case=case,
                    op=op,
                    opset=18,
                    digest=digest,
                    backend=backend.label,
                    status=status,
                    kind="value" if detail else None,
                    route="native",
                    message=message,
                    suite="generated",
                    dtypes=(dtype,),
                    ulp=None if status == "unsupported" else rng.expovariate(1),
                    detail=detail,
                )
                file.write(encode_line(result))


def measure_writing(folder: Path) -> None:
    command = [sys.executable, "-c", WRITE, str(folder)]
    runs = [subprocess.check_output(command, text=True).split() for _ in range(REPEATS)]
    seconds, memory = (statistics.median(map(float, column)) for column in zip(*runs, strict=True))
    size = (folder / "index.html").stat().st_size / 1e6
    print(f"write: {seconds:.3f} s of CPU, {memory:.0f} MB more memory; file: {size:.1f} MB")


def measure_page(path: Path) -> None:
    opening: list[float] = []
    filtering: dict[str, list[float]] = {fragment: [] for fragment in FILTERS}
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"), args=QUIET)
        for _ in range(REPEATS):
            page = browser.new_page()
            page.goto(path.resolve().as_uri())
            page.wait_for_selector("body[data-ready]")
            opening.append(page.evaluate(f"async () => {{ {PAINTED}; return performance.now(); }}"))
            for fragment, times in filtering.items():
                times.append(page.evaluate(TIME_FILTER, fragment))
            page.close()
    print(f"open: {statistics.median(opening):.0f} ms")
    for fragment, times in filtering.items():
        print(f"filter {fragment or '(clear)'}: {statistics.median(times):.0f} ms")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--results", type=int, default=200_000)
    parser.add_argument("--failing", type=float, default=0.05, help="the share that fails")
    parser.add_argument("--keep", type=Path, help="leave the run and its page in this folder")
    parser.add_argument("--no-browser", action="store_true")
    args = parser.parse_args()
    with tempfile.TemporaryDirectory() as temporary:
        folder = args.keep or Path(temporary)
        folder.mkdir(parents=True, exist_ok=True)
        write_run(folder, args.results, args.failing)
        measure_writing(folder)
        if not args.no_browser:
            measure_page(folder / "index.html")


if __name__ == "__main__":
    main()
