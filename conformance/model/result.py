"""The lines of `results.jsonl`: one header, then a result for each case on each backend."""

from typing import Literal, get_args

from msgspec import Struct

RESULTS_FORMAT = 1
MODEL = "(model)"  # stands for the operator of a whole model

Status = Literal["pass", "fail", "error", "crash", "timeout", "unsupported", "skip"]
Kind = Literal["shape", "dtype", "value", "precision", "accepted", "overwrite"]
Route = Literal["native", "composed", "unknown"]
# What a failure takes to show, from the worst down. docs/running.md defines them.
Severity = Literal["ordinary", "special", "slight", "invalid"]
# Where a failure of a graph or of several runs lies. docs/graphs.md defines them.
Blame = Literal["kernel", "combination", "rerun"]
# Why some nodes of a whole model are worth naming. docs/models.md defines them.
Role = Literal["wrong", "stops", "lacking", "excused", "sensitive", "unjudged"]
# How a result differs from the baseline's entry, or "expected" where a non-pass matches it.
Change = Literal["expected", "new", "changed", "lost", "fixed"]

STATUSES: tuple[Status, ...] = get_args(Status)
SEVERITIES: tuple[Severity, ...] = get_args(Severity)
FAILING: frozenset[Status] = frozenset({"fail", "error", "crash", "timeout"})
UNJUDGED: frozenset[Status] = frozenset({"unsupported", "skip"})


class BackendInfo(Struct, frozen=True, kw_only=True):
    label: str
    name: str
    version: str
    options: dict[str, str] = {}  # as given, `precision` included
    device: str = ""
    spec: str = ""  # what to type after -b to get this backend again
    form: str = ""  # of its programs, for a backend that takes several
    runtime: str = ""  # the name that its runner gave, which picks the stated limits
    profile: str = ""  # a digest of the statements in its profile


class BaselineOutcome(Struct, frozen=True, kw_only=True):
    """What the end of a run found in its baseline, and did to it."""

    stale: list[str] = []  # entries whose case is gone, in words
    update: str = ""  # what was written, in words; empty if nothing was
    first_for: list[str] = []  # the labels that it had no record of before that update


class Header(Struct, frozen=True, kw_only=True):
    format: int = RESULTS_FORMAT
    versions: dict[str, str] = {}  # opconform, python, numpy, onnx
    host: dict[str, str] = {}  # system, machine, cpus
    backends: list[BackendInfo] = []
    started: str = ""  # ISO 8601, UTC
    suites: list[str] = []  # suite names and paths, as given
    seed: int = 0
    cases: int = 0  # how many this run set out to run on each backend
    selection: str = ""  # digest of the selected cases before sharding
    shard: tuple[int, int] | None = None  # (I, N), I from 1
    baseline: str | None = None  # its path, if the run was held against one
    notes: list[str] = []  # such as how many of a suite's tests were left out
    strict: bool = False  # whether written goldens were judged where the result is undefined
    # What narrowed the suites, a shard aside. None where the release that ran didn't record it.
    filters: dict[str, list[str]] | None = None
    operators: dict[str, str] = {}  # the files that defined some, as given, each with a digest
    baseline_outcome: BaselineOutcome = BaselineOutcome()


class Element(Struct, frozen=True, kw_only=True):
    """Values are text, so that NaN, -0.0 and 64-bit integers survive JSON."""

    index: list[int]
    got: str
    wanted: str
    allowed: str  # the greatest |got - wanted| that passes


class TensorSketch(Struct, frozen=True, kw_only=True, omit_defaults=True):
    dtype: str
    shape: list[int]
    first: list[str]  # up to 16 leading values
    const: bool = False
    quant: str = ""
    name: str = ""


class NodeSketch(Struct, frozen=True, kw_only=True, omit_defaults=True):
    name: str  # its own, or else that of its first output
    op: str
    inputs: list[str]
    outputs: list[str]
    attrs: dict[str, str] = {}


class Mismatch(Struct, frozen=True, kw_only=True):
    """Where one output's values are wrong."""

    output: int
    shape: list[int]
    wrong: int
    judged: int
    worst: Element
    samples: list[Element]  # up to 8 wrong elements, in order
    # Rows of digits over the output seen as [everything else, last axis], at most 32 by 64:
    # 0 where all is right, else 1 to 9 by the share of wrong elements in that cell.
    picture: list[str]
    # Shared by backends whose outputs agree to about three digits.
    fingerprint: str


class Detail(Struct, frozen=True, kw_only=True, omit_defaults=True):
    """What a report shows of a result that fails a run."""

    attrs: dict[str, str] = {}
    inputs: list[TensorSketch | None] = []
    source: dict[str, str] = {}  # project, test, license, url, commit, file, line, note
    mismatch: Mismatch | None = None
    stderr: str = ""  # its tail
    graph: list[NodeSketch] = []
    run: int = 1  # the one that failed; `inputs` are its own


class DepthPoint(Struct, frozen=True, kw_only=True):
    """Relative L2 errors of one node's output, within a run of the whole model."""

    position: int  # among the model's nodes, from 1
    node: str
    op: str
    error: float | None  # the backend's; None if it gave none, or one that isn't finite
    rounding: float | None  # how far rounding alone moved the reference; None if without bound


class NotableNodes(Struct, frozen=True, kw_only=True, omit_defaults=True):
    """One node of a model, or a connected group."""

    role: Role
    position: int  # of the last
    names: list[str]
    ops: list[str]  # one for each name
    message: str
    case: str = ""  # the result of running them alone
    file: str = ""  # a spec or a model that holds only them


class ModelFacts(Struct, frozen=True, kw_only=True, omit_defaults=True):
    """What the result of a whole model says beyond its verdict."""

    file: str
    nodes: int
    precision: str  # in words, such as "float32" or "bfloat16, the runtime's default"
    arguments: list[str] = []  # those of `opconform model` that chose the inputs
    rounding: float | None = None  # how far rounding alone moves the outputs, as `relative_error`
    remarks: list[str] = []  # such as that the inputs are made up
    depth: list[DepthPoint] = []
    notable: list[NotableNodes] = []
    # For each operator, how many of its nodes have each status alone. The others count as
    # "folded" if they only compute shapes or constants, or else as "ran" within the whole model.
    operators: dict[str, dict[str, int]] = {}


class Result(Struct, frozen=True, kw_only=True, omit_defaults=True):
    """Fields without a default are on every line."""

    case: str
    op: str
    opset: int  # as run
    digest: str
    backend: str
    status: Status
    kind: Kind | None
    route: Route
    message: str
    suite: str = ""  # the suite name or path that the case came from, as given
    dtypes: tuple[str, ...] = ()  # the first is the one that it computes in, and is filed under
    tags: tuple[str, ...] = ()
    ulp: float | None = None  # worst error among judged float elements, for passes too
    # |got - wanted| / |wanted| in the L2 norm, over the judged numbers of the worst output.
    relative_error: float | None = None
    unjudged: int = 0  # elements of the outputs on which any value would have passed
    severity: Severity | None = None  # of a failure
    after_earlier_work: bool = False  # it failed in a used worker, and not in a fresh one
    own_fault: bool = False  # opconform itself raised; the status is skip, and the run fails
    note: str = ""  # on what really ran, such as float32 kernels for a float16 case
    seconds: float = 0.0
    device: str = ""
    incident: str = ""  # a death that did not recur, or a worker that had to be replaced
    flaky: bool = False  # --repeat saw more than one verdict; `status` is the worst
    change: Change | None = None  # None without a baseline, and for an ordinary pass
    reason: str = ""  # the baseline's
    expected: str = ""  # in words, what the baseline expects of a result that has changed
    detail: Detail | None = None
    ops: tuple[str, ...] = ()  # each of its operators once; `op` is "(graph)" for a graph
    blame: Blame | None = None
    culprits: list[list[str]] = []  # the names of the nodes that are to blame, in groups
    model: ModelFacts | None = None  # only for a whole model


def fails_run(result: Result, require_support: bool) -> bool:
    if result.own_fault:
        return True
    if result.change:
        return result.change != "expected"
    return result.status in FAILING or (require_support and result.status in UNJUDGED)
