"""Made-up results files, for testing what reads them."""

from opconform.model.case import GRAPH
from opconform.model.result import (
    BackendInfo,
    Detail,
    Element,
    Header,
    Mismatch,
    NodeSketch,
    Result,
    TensorSketch,
)
from opconform.model.results_file import encode_line
from opconform.reports.merge import open_runs

HOSTILE = (
    "</script><!--<img src=x onerror=alert(1)> *a* _b_ [c](d) | `e` \x1b[31m\x00\r\n=1+1 é\u202e"
)
LONG_REFUSAL = (
    "Fail: [ONNXRuntimeError] : 1 : FAIL : /src/core/graph/model_load_utils.h:46 void "
    f"ort::ValidateOpsetForDomain({'const std::unordered_map<std::string, int>&, ' * 8}int) "
    "Opset 29 is not supported."
)


def backend(label="ort", **fields):
    return BackendInfo(**{"label": label, "name": label, "version": "1.0", **fields})


def result(case, status="pass", on="ort", **fields):
    defaults = {
        "op": "Add",
        "opset": 14,
        "digest": f"digest of {case}",
        "kind": "value" if status == "fail" else None,
        "route": "native",
        "message": "",
        "dtypes": ("float32",),
    }
    return Result(case=case, backend=on, status=status, **{**defaults, **fields})


def wrong_values(got="2.5", wanted="3", fingerprint="one", **fields):
    element = Element(index=[1, 2], got=got, wanted=wanted, allowed="1e-06")
    mismatch = Mismatch(
        output=0,
        shape=[2, 3],
        wrong=1,
        judged=6,
        worst=element,
        samples=[element],
        picture=["000", "009"],
        fingerprint=fingerprint,
    )
    return Detail(mismatch=mismatch, **fields)


def store(path, results, **fields):
    """Writes a run whose header fits its results, except where `fields` say otherwise."""
    defaults = {
        "backends": [backend(label) for label in dict.fromkeys(each.backend for each in results)],
        "cases": len({each.case for each in results}),
    }
    path.write_bytes(b"".join(map(encode_line, [Header(**{**defaults, **fields}), *results])))
    return path


def graph_result(case, status="pass", **fields):
    suite = "graphs" if case.startswith("graphs/") else "mine.yaml"
    defaults = {"op": GRAPH, "ops": ("Pad", "Relu"), "route": "composed", "suite": suite}
    return result(case, status, **{**defaults, **fields})


def graph_run(path, name="x"):
    """Two operators and five graphs. `name` is that of an input of the graph `mine/g`."""
    nodes = [
        NodeSketch(
            name="t", op="Pad", inputs=[name, "pads"], outputs=["t"], attrs={"mode": "edge"}
        ),
        NodeSketch(name="y", op="Relu", inputs=["t"], outputs=["y"]),
    ]
    inputs = [TensorSketch(dtype="float32", shape=[1], first=["7"], name=name)]
    fused = {"blame": "combination", "detail": wrong_values(graph=nodes)}
    results = [
        result("ops/pad", op="Pad"),
        result("ops/relu", "fail", op="Relu", detail=wrong_values()),
        graph_result("graphs/casts/chain/plain", ops=("Cast",)),
        graph_result("graphs/padding/pool/plain"),
        graph_result("graphs/padding/pool/value=1", "fail", **fused),
        graph_result("graphs/padding/pool/value=2", "fail", **fused),
        graph_result(
            "mine/g",
            "fail",
            message="run 2 of 3: output 0: 1 of 6 wrong (it fails as the only run too)",
            blame="kernel",
            culprits=[["y"]],
            detail=wrong_values(graph=nodes, inputs=inputs, run=2),
        ),
    ]
    return store(path, results)


def opened(*paths):
    return open_runs(paths, lambda _: None)


def mostly_skipped(path):
    """Of 20 cases, 9 pass, 1 fails, 2 are unsupported, 7 are skipped and 1 has no result."""
    statuses = {
        "Add": ["pass"] * 8 + ["skip"],
        "Resize": ["pass", "fail", "unsupported", "skip"],
        "Loop": ["unsupported"] + ["skip"] * 5,
    }
    results = [
        result(f"{op}/{at}", status, op=op)
        for op, own in statuses.items()
        for at, status in enumerate(own)
    ]
    return store(path, results, cases=20)


def nights(folder, *statuses, **fields):
    """A run for each night. Each of `statuses` has one letter for a case, and a dash if absent."""
    words = {"p": "pass", "f": "fail", "u": "unsupported", "s": "skip"}
    return [
        store(
            folder / f"night{night}.jsonl",
            [result(f"case{at}", words[x]) for at, x in enumerate(letters) if x != "-"],
            **{"started": f"2026-03-0{night}T02:00:00+00:00", **fields},
        )
        for night, letters in enumerate(statuses, 1)
    ]
