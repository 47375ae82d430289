"""Made-up results files, for testing what reads them."""

from opconform.model.result import BackendInfo, Detail, Element, Header, Mismatch, Result
from opconform.model.results_file import encode_line
from opconform.reports.merge import open_runs

HOSTILE = (
    "</script><!--<img src=x onerror=alert(1)> *a* _b_ [c](d) | `e` \x1b[31m\x00\r\n=1+1 é\u202e"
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


def opened(*paths):
    return open_runs(paths, lambda _: None)
