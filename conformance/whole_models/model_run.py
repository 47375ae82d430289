"""One run of a model, from its file to its exit code."""

import hashlib
import unicodedata
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from contextlib import ExitStack, closing
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from msgspec import structs

from opconform.backend import Backend
from opconform.model.dtypes import Array, is_float, name_of
from opconform.model.errors import UsageError
from opconform.model.result import FAILING, MODEL, ModelFacts, Result, fails_run
from opconform.recording.out_folder import OutFolder
from opconform.reports.wording import count_of, plain
from opconform.running.open_backends import own_fault_result
from opconform.running.settings import Settings
from opconform.spec.source_text import name_as_text
from opconform.whole_models.culprit_files import CulpritFiles
from opconform.whole_models.deployed import open_as_deployed
from opconform.whole_models.donors import Donors
from opconform.whole_models.examination import Examination
from opconform.whole_models.findings import Judge
from opconform.whole_models.inputs import Given, check_dims, given_inputs, refusal
from opconform.whole_models.made_up import MadeUp
from opconform.whole_models.network import Network
from opconform.whole_models.rows import rows_of
from opconform.whole_models.subject import Roundings, Subject
from opconform.whole_models.trace import OnProgress, RefusedInput, Trace
from opconform.whole_run import Run, header_for


@dataclass(frozen=True, kw_only=True)
class ModelPlan:
    path: Path
    backends: Sequence[Backend]
    donor: Backend
    settings: Settings
    inputs: Given | None
    dims: Mapping[str, int]
    seed: int
    out: Path | None
    require_support: bool

    @property
    def arguments(self) -> list[str]:
        """Arrays that were given in Python have no spelling."""
        words = [f"--dim={name}={length}" for name, length in self.dims.items()]
        if self.inputs is not None and not isinstance(self.inputs, Mapping):
            words.append(name_as_text(f"--inputs={self.inputs}"))
        return [*words, f"--seed={self.seed}"] if self.seed else words


def carry_out(plan: ModelPlan, on_progress: OnProgress) -> Run:
    if asking := next((x for x in (plan.donor, *plan.backends) if x.opset), None):
        raise UsageError(
            f"a model is run at the opset in its file, so drop opset= from {asking.text}"
        )
    network = Network(plan.path)
    check_dims(network, plan.dims)
    given = None if plan.inputs is None else given_inputs(network, plan.inputs, plan.dims)
    files = CulpritFiles(plan.out)
    with ExitStack() as stack:
        folder = stack.enter_context(closing(OutFolder(plan.out))) if plan.out else None
        opened = [
            stack.enter_context(closing(open_as_deployed(backend, plan.settings)))
            for backend in plan.backends
        ]
        described = [each.describe()[0] for each in opened]
        unconfined = [backend for backend in plan.backends if not backend.profile]
        donors = stack.enter_context(
            closing(Donors(network, [plan.donor, *unconfined], plan.settings))
        )
        trace = stack.enter_context(closing(Trace(network, donors)))
        remarks = _compute(trace, given, plan, on_progress)
        digest = _digest(trace)
        header = structs.replace(
            header_for(described),
            suites=[name_as_text(str(plan.path))],
            seed=plan.seed,
            cases=1,
            selection=digest,
        )
        if folder:
            folder.begin(header)
            files.set_earlier_aside()
        run, results, roundings = Run(header, {}), [], Roundings(trace)
        facts = ModelFacts(
            file=header.suites[0],
            nodes=len(network.steps),
            precision="",
            arguments=plan.arguments,
            remarks=remarks,
        )
        try:
            for asked, each in zip(plan.backends, opened, strict=True):
                subject = Subject(each, trace, roundings)
                rows = _rows_on(subject, asked, trace, files, facts, on_progress)
                each.close()
                for row in (structs.replace(row, digest=digest) for row in rows):
                    results.append(row)
                    if folder:
                        folder.append(row)
                _count(run, rows, plan.require_support)
        finally:
            run._report = folder.write_report() if folder else None
        run._results = results
        return run


def _compute(
    trace: Trace,
    given: tuple[dict[str, Array], list[str]] | None,
    plan: ModelPlan,
    on_progress: OnProgress,
) -> list[str]:
    """Runs the reference, and gives the remarks that hold for every backend."""
    network = trace.network
    made_up = None if given else MadeUp(network, plan.dims, plan.seed)
    inputs, remarks = given or ({}, [])
    may_narrow_for_nan = True
    while True:
        try:
            trace.compute(made_up.values() if made_up else inputs, on_progress)
        except RefusedInput as error:
            if made_up and made_up.narrow(network.inputs_behind(error.step.reads_data_of)):
                continue
            cause = f"{error.step.title} can't take what the inputs lead to: {error}"
            hint = "\nThey are made up; set their dimensions with --dim, or pass --inputs"
            raise refusal(network, cause + (hint if made_up else "")) from None
        with_nan = [name for name in network.outputs if _has_nan(trace.values[name])]
        floats = [
            name
            for name in network.inputs_behind(with_nan)
            if is_float(trace.values.stored[name].dtype)
        ]
        if not (made_up and may_narrow_for_nan and made_up.narrow(floats)):
            break
        may_narrow_for_nan = False
    return [
        *([made_up.remark] if made_up and network.inputs else remarks),
        *_remarks(trace, with_nan),
    ]


def _has_nan(values: Array) -> bool:
    return is_float(name_of(values.dtype)) and bool(np.isnan(values).any())


def _remarks(trace: Trace, with_nan: Sequence[str]) -> Iterator[str]:
    steps = trace.network.steps
    for name in trace.network.unjudged_outputs:
        yield f"The output {name} is no tensor, so it is left out."
    for name in with_nan:
        yield f"The output {name} has NaN in the reference, and those elements are not judged."
    counts = Counter((steps[at].op, why.cause, why.donor) for at, why in trace.borrowed.items())
    for (op, cause, donor), count in counts.items():
        source = f"The values come from {donor}" if donor else "No backend gave values"
        yield f"Not judged: {count_of(count, f'{op} node')}, since {cause}. {source}."


def _digest(trace: Trace) -> str:
    hasher = hashlib.sha256(trace.network.payload)
    for values in map(trace.values.__getitem__, trace.network.inputs):
        content = repr(values.tolist()).encode() if values.dtype == object else values.tobytes()
        hasher.update(repr(values.shape).encode() + content)
    return hasher.hexdigest()[:16]


def _rows_on(
    subject: Subject,
    asked: Backend,
    trace: Trace,
    files: CulpritFiles,
    facts: ModelFacts,
    on_progress: OnProgress,
) -> list[Result]:
    stem = plain(name_as_text(trace.network.path.stem)).strip()
    case_id = unicodedata.normalize("NFC", f"model/{stem}")
    try:
        exam = Examination(subject, Judge(subject, trace, files), trace, case_id, on_progress)
        exam.carry_out()
        return rows_of(exam, facts, is_default_precision="precision" not in asked.given)
    except (UsageError, OSError):
        raise
    except Exception as error:
        fault = own_fault_result(case_id, asked.label, error)
        return [structs.replace(fault, op=MODEL, suite=facts.file, model=facts)]


def _count(run: Run, rows: Sequence[Result], require_support: bool) -> None:
    whole, *parts = rows
    run.counts[whole.backend] = Counter(row.status for row in rows)
    run.own_faults += [row for row in rows if row.own_fault]
    run.failures += fails_run(whole, require_support) + sum(x.status in FAILING for x in parts)
    # Where the model is too sensitive to judge as a whole, it ran, and its parts were judged.
    has_run = whole.model and whole.model.depth and any(x.status == "pass" for x in parts)
    if whole.status == "unsupported" or (whole.status == "skip" and not has_run):
        run.unjudged.append(whole.backend)
