"""Writes cases as a spec that reads back bit for bit."""

import hashlib
import io
from collections.abc import Callable, Collection, Mapping, Sequence
from pathlib import Path
from typing import Any, TypeAlias

import numpy as np

from opconform.definitions import steering_inputs
from opconform.definitions.schemas import DTYPE_ATTRIBUTES
from opconform.model.case import Case, GraphNode, Quant, Source, Tensor, Tolerance
from opconform.model.dtypes import BY_ONNX_NUMBER, Array, is_complex, is_float
from opconform.spec.attributes import attribute_schema
from opconform.spec.fields import SOURCE_KEYS, TOLERANCE_KEYS
from opconform.spec.numbers import parse_elements
from opconform.spec.reader import FORMAT
from opconform.spec.spelling import spell_elements, spell_text
from opconform.spec.tensor_files import stored_dtype

MAX_INLINE_ELEMENTS = 1024
_MIN_FILL_ELEMENTS = 8
_WIDTH = 100

# Gives the name of the file that holds a tensor's values, or None if they belong in the text.
_Store: TypeAlias = Callable[[Tensor], str | None]


def dump_spec(
    cases: Sequence[Case],
    *,
    suite: str | None = None,
    names: Sequence[str] | None = None,
    comment: str = "",
) -> str:
    """A self-contained spec. Text can't hold a NaN's payload; `write_spec` keeps that too."""
    return _dump(cases, suite, _name_lines(cases, names), comment, None)


def write_spec(
    path: Path,
    cases: Sequence[Case],
    *,
    suite: str | None = None,
    names: Sequence[str] | None = None,
    comment: str = "",
) -> None:
    """Writes a spec, with large tensors and NaN payloads in .npy files in a folder beside it."""
    files = spec_files(path.name, cases, suite=suite, names=names, comment=comment)
    for name, content in files.items():
        target = path.parent / name
        target.parent.mkdir(parents=True, exist_ok=True)
        target.write_bytes(content)


def spec_files(
    file_name: str,
    cases: Sequence[Case],
    *,
    suite: str | None = None,
    names: Sequence[str] | None = None,
    comment: str = "",
    pin_ids: bool = False,
    stored: Mapping[Tensor, str] | None = None,
) -> dict[str, bytes]:
    """What `write_spec` writes, by path from the spec's folder.

    `pin_ids` writes whole ids in place of names. `stored` names files that already hold tensors.
    """
    files: dict[str, bytes] = {}

    def store(tensor: Tensor) -> str | None:
        if stored and tensor in stored:
            return stored[tensor]
        if not _needs_file(tensor):
            return None
        buffer = io.BytesIO()
        values = np.array(tensor.values, order="C").view(stored_dtype(tensor.dtype))
        np.save(buffer, values, allow_pickle=False)
        content = buffer.getvalue()
        name = f"{Path(file_name).stem}.tensors/{hashlib.sha256(content).hexdigest()[:16]}.npy"
        files[name] = content
        return name

    titles = [f"id: {spell_text(c.id)}" for c in cases] if pin_ids else _name_lines(cases, names)
    text = _dump(cases, suite, titles, comment, store)
    return {**files, file_name: text.encode()}


def _name_lines(cases: Sequence[Case], names: Sequence[str] | None) -> list[str]:
    if names is None:
        names = [case.id.rpartition("/")[2] for case in cases]
    if len(set(names)) != len(cases):
        raise ValueError("each case in a spec needs a name of its own")
    return [f"name: {spell_text(name)}" for name in names]


def _dump(
    cases: Sequence[Case], suite: str | None, titles: list[str], comment: str, store: _Store | None
) -> str:
    settings = [_settings(case) for case in cases]
    sources = [_source(case.source) for case in cases]
    shared, shared_source = _common(settings), _common(sources)
    lines = [f"# {_printable(line)}".rstrip() for line in comment.splitlines()]
    lines.append(f"format: {FORMAT}")
    if suite:
        lines.append(f"suite: {spell_text(suite)}")
    lines += [f"{key}: {value}" for key, value in shared.items()]
    lines += _mapping("", "source", shared_source)
    lines.append("cases:")
    for case, title, own, source in zip(cases, titles, settings, sources, strict=True):
        lines.append(f"  - {title}")
        lines += [f"    {key}: {value}" for key, value in own.items() if key not in shared]
        own_source = {key: value for key, value in source.items() if key not in shared_source}
        lines += _mapping("    ", "source", own_source)
        lines += _body(case, store)
    return "\n".join(lines) + "\n"


def _printable(text: str) -> str:
    return "".join(each if each.isprintable() else " " for each in text)


def _common(entries: Sequence[dict[str, str]]) -> dict[str, str]:
    first = entries[0] if entries else {}
    return {key: text for key, text in first.items() if all(e.get(key) == text for e in entries)}


def _flow(entries: Mapping[str, str]) -> str:
    return "{" + ", ".join(f"{key}: {value}" for key, value in entries.items()) + "}"


def _list(texts: Sequence[str]) -> str:
    return f"[{', '.join(texts)}]"


def _mapping(indent: str, key: str, entries: Mapping[str, str]) -> list[str]:
    if not entries:
        return []
    line = f"{indent}{key}: {_flow(entries)}"
    if len(line) <= _WIDTH:
        return [line]
    return [f"{indent}{key}:", *(f"{indent}  {name}: {text}" for name, text in entries.items())]


def _settings(case: Case) -> dict[str, str]:
    """The entries that move to the file level when all cases agree on them."""
    entries = {
        "op": not case.graph and spell_text(case.op),
        "domain": case.domain and spell_text(case.domain),
        "opset": str(case.opset),
        "tolerance": case.tolerance and _tolerance(case.tolerance),
        "tags": case.tags and _list([spell_text(tag) for tag in case.tags]),
        "golden_from_reference": case.golden_from_reference and "true",
    }
    return {key: value for key, value in entries.items() if value}


def _tolerance(tolerance: Tolerance) -> str:
    if tolerance.exact:
        return "exact"
    limits = {key: getattr(tolerance, key) for key in TOLERANCE_KEYS}
    spelt = {key: repr(float(value)).removesuffix(".0") for key, value in limits.items() if value}
    return _flow(spelt or {"atol": "0"})


def _source(source: Source | None) -> dict[str, str]:
    entries = {}
    for key in SOURCE_KEYS:
        value = getattr(source, key, None)
        if isinstance(value, Tolerance):
            entries[key] = _tolerance(value)
        elif value is not None:
            entries[key] = spell_text(value) if isinstance(value, str) else str(value)
    return entries


def _body(case: Case, store: _Store | None) -> list[str]:
    lines = []
    if case.skip:
        lines.append(f"    skip: {spell_text(case.skip)}")
    if case.expect_error:
        lines.append("    expect: error")
    lines += _mapping("    ", "attrs", _attributes(case, store))
    if case.activation:
        lines.append(f"    activation: {case.activation}")
    if case.graph:
        lines.append("    graph:")
    for node in case.graph:
        lines += _item(_node_entries(case, node, store))
    lines += _tensors_lines("inputs", case.inputs, store, steering_inputs(case)) or [
        "    inputs: []"
    ]
    lines += _tensors_lines("outputs", case.outputs, store)
    if case.then:
        lines.append("    then:")
    for rerun in case.then:
        inputs = _tensors_lines("inputs", rerun.inputs, store) or ["    inputs: []"]
        first, *rest = inputs + _tensors_lines("outputs", rerun.outputs, store)
        lines += [f"      - {first.lstrip()}", *(f"    {line}" for line in rest)]
    return lines


def _tensors_lines(
    key: str, tensors: Sequence[Tensor | None], store: _Store | None, steering: Collection[int] = ()
) -> list[str]:
    lines = [f"    {key}:"] if tensors else []
    for position, tensor in enumerate(tensors):
        lines += _tensor_lines(tensor, store, steers=position in steering)
    return lines


def _item(entries: Mapping[str, str]) -> list[str]:
    if len(line := f"      - {_flow(entries)}") <= _WIDTH:
        return [line]
    first, *rest = (f"{key}: {value}" for key, value in entries.items())
    return [f"      - {first}", *(f"        {line}" for line in rest)]


def _node_entries(case: Case, node: GraphNode, store: _Store | None) -> dict[str, str]:
    attrs = _attributes(case.of_node(node, ()), store)
    entries = {
        "name": node.name and spell_text(node.name),
        "op": spell_text(node.op),
        "domain": node.domain and spell_text(node.domain),
        "opset": str(node.opset or ""),
        "inputs": _list([spell_text(name) if name else "null" for name in node.inputs]),
        "outputs": _list([spell_text(name) if name else "null" for name in node.outputs]),
        "attrs": _flow(attrs) if attrs else "",
    }
    return {key: value for key, value in entries.items() if value}


def _attributes(case: Case, store: _Store | None) -> dict[str, str]:
    schema = attribute_schema(case.op, case.opset, case.domain)
    kinds = schema.attributes if schema else {}
    return {
        spell_text(name): _attribute(name, value, kinds.get(name), store)
        for name, value in case.attrs.items()
    }


def _attribute(name: str, value: Any, kind: str | None, store: _Store | None) -> str:
    if isinstance(value, np.ndarray):
        entries, data = _tensor_entries(Tensor.of(value), store, steers=False)
        return _flow(entries if data is None else entries | {"data": _list(data)})
    if isinstance(value, list | tuple):
        return _list([_attribute(name, each, None, store) for each in value])
    if isinstance(value, str):
        return spell_text(value)
    if isinstance(value, float | np.floating):
        return spell_elements(np.array(value, np.float32))[0]
    if kind == "INT" and name in DTYPE_ATTRIBUTES and value in BY_ONNX_NUMBER:
        return BY_ONNX_NUMBER[value]
    return str(int(value))


def _quant(quant: Quant) -> str:
    scales = spell_elements(np.array(quant.scale, np.float32))
    zero_points = [str(each) for each in quant.zero_point]
    if quant.axis is None:
        return _flow({"scale": scales[0], "zero_point": zero_points[0]})
    zero_point = zero_points[0] if len(set(zero_points)) == 1 else _list(zero_points)
    return _flow({"scale": _list(scales), "zero_point": zero_point, "axis": str(quant.axis)})


def _tensor_entries(
    tensor: Tensor, store: _Store | None, *, steers: bool
) -> tuple[dict[str, str], list[str] | None]:
    """The tensor's keys but for `data`, and the elements of that if it has any."""
    entries = {"name": spell_text(tensor.name)} if tensor.name else {}
    entries["dtype"] = tensor.dtype
    if tensor.shape is not None:
        entries["shape"] = _list([str(size) for size in tensor.shape])
    if tensor.const or steers:
        entries["const"] = "true" if tensor.const else "false"
    if tensor.quant:
        entries["quant"] = _quant(tensor.quant)
    if tensor.tolerance:
        entries["tolerance"] = _tolerance(tensor.tolerance)
    values = tensor.data
    if values is None:
        return entries, None
    if store and (file := store(tensor)):
        return entries | {"file": spell_text(file)}, None
    if _is_fill(values):
        return entries | {"fill": spell_elements(values.flat[:1])[0]}, None
    return entries, spell_elements(values)


def _needs_file(tensor: Tensor) -> bool:
    if tensor.dtype == "string":
        return False  # .npy would drop a string's trailing NULs
    written = tensor.values.flat[:1] if _is_fill(tensor.values) else tensor.values
    return written.size > MAX_INLINE_ELEMENTS or _has_payload(written, tensor.dtype)


def _is_fill(values: Array) -> bool:
    if values.size < _MIN_FILL_ELEMENTS or values.dtype == object:
        return False
    if not any(values.strides):
        return True
    raw = values.tobytes()
    return raw == raw[: values.itemsize] * values.size


def _has_payload(values: Array, dtype: str) -> bool:
    """Whether some NaN has other bits than its spelling gives."""
    if not is_float(dtype) and not is_complex(dtype):
        return False
    with np.errstate(all="ignore"):
        nans = values[np.isnan(values)]
    return (
        bool(nans.size) and parse_elements(spell_elements(nans), dtype).tobytes() != nans.tobytes()
    )


def _tensor_lines(tensor: Tensor | None, store: _Store | None, *, steers: bool) -> list[str]:
    if tensor is None:
        return ["      - null"]
    entries, data = _tensor_entries(tensor, store, steers=steers)
    line = f"      - {_flow(entries if data is None else entries | {'data': _list(data)})}"
    if len(line) <= _WIDTH:
        return [line]
    lines = [f"        {key}: {value}" for key, value in entries.items()]
    lines[0] = f"      - {lines[0].lstrip()}"
    if data is None:
        return lines
    line = f"        data: {_list(data)}"
    if len(line) <= _WIDTH:
        return [*lines, line]
    row = tensor.dims[-1] if tensor.dims else 1
    return [*lines, "        data: [", *_wrapped(data, row), "        ]"]


def _wrapped(texts: list[str], row: int) -> list[str]:
    """Lines of elements, which hold whole rows where a row fits on one."""
    indent = " " * 10
    per_line = max((_WIDTH - len(indent)) // (max(map(len, texts)) + 2), 1)
    if row <= per_line:
        per_line -= per_line % row
    starts = range(0, len(texts), per_line)
    return [f"{indent}{', '.join(texts[start : start + per_line])}," for start in starts]
