"""Small generated cases with their shapes, attributes and values changed at random."""

import math
import random
from dataclasses import replace

import numpy as np

from opconform.definitions import definition_of
from opconform.definitions.checks import case_faults
from opconform.model.case import Quant, Tensor
from opconform.model.dtypes import NAMES, is_float, is_integer, to_numpy
from opconform.reference.registry import NEWEST_OPSET, drafts
from opconform.suites.generated import generated_cases

_MOST_ELEMENTS = 1500
# Nothing in between, where a case would be valid and slow.
_INTEGERS = [
    -(2**63),
    -(2**62),
    -9,
    -3,
    -2,
    -1,
    -1,
    0,
    0,
    1,
    1,
    2,
    2,
    3,
    4,
    7,
    10,
    2**62,
    2**63 - 1,
]
_FLOATS = [0.0, -0.0, -1.0, 0.5, 1.0, 2.5, 1e-30, 1e30, -1e30, math.inf, -math.inf, math.nan]
_LENGTHS = [0, 0, 1, 1, 2, 3, 4]


def _filled(rng, dtype, shape):
    values = np.array([rng.choice([0, 1, 1, 2]) for _ in range(math.prod(shape))]).reshape(shape)
    return (
        values.astype(str).astype(object) if dtype == "string" else values.astype(to_numpy(dtype))
    )


def _shaped(rng, tensor, shape):
    if tensor.values.size:
        data = np.resize(tensor.values, shape)
    else:
        data = _filled(rng, tensor.dtype, shape)
    return replace(tensor, shape=data.shape, data=data)


def _relisted(rng, values, draw):
    """With one entry changed, added or removed, or with none left."""
    values, at = list(values), rng.randrange(len(values) + 1)
    changes = [[draw()], [draw()], [], [draw(), *values[at : at + 1]]]
    return [] if rng.random() < 0.1 else [*values[:at], *rng.choice(changes), *values[at + 1 :]]


def _with_input(case, at, tensor):
    inputs = [*case.inputs, *[None] * (at + 1 - len(case.inputs))]
    inputs[at] = tensor
    return replace(case, inputs=tuple(inputs))


def _any_input(rng, case):
    return rng.choice([(at, each) for at, each in enumerate(case.inputs) if each])


def reshape_an_input(rng, case, _words):
    at, tensor = _any_input(rng, case)
    shape = _relisted(rng, tensor.dims, lambda: rng.choice(_LENGTHS))
    return _with_input(case, at, _shaped(rng, tensor, shape))


def resize_matching_axes(rng, case, _words):
    """Changes one length wherever it occurs, which often keeps the case valid."""
    old, new = rng.choice([*_any_input(rng, case)[1].dims, 1]), rng.choice(_LENGTHS)
    inputs = (
        each and _shaped(rng, each, [new if length == old else length for length in each.dims])
        for each in case.inputs
    )
    return replace(case, inputs=tuple(inputs))


def change_a_value(rng, case, _words):
    at, tensor = _any_input(rng, case)
    if not tensor.values.size or not (is_float(tensor.dtype) or is_integer(tensor.dtype)):
        return case
    data = tensor.values.copy()
    value = np.array(rng.choice(_FLOATS if is_float(tensor.dtype) else _INTEGERS))
    data.flat[rng.randrange(data.size)] = value.astype(data.dtype)
    return _with_input(case, at, replace(tensor, data=data))


def change_a_dtype(rng, case, _words):
    at, tensor = _any_input(rng, case)
    formals = definition_of(case.op, case.domain).schema_at(case.opset).inputs
    dtype = rng.choice(sorted(formals[min(at, len(formals) - 1)].dtypes))
    inputs = (
        Tensor.of(_filled(rng, dtype, each.dims)) if each and each.dtype == tensor.dtype else each
        for each in case.inputs
    )
    return replace(case, inputs=tuple(inputs), outputs=())


def add_or_drop_an_input(rng, case, _words):
    formals = definition_of(case.op, case.domain).schema_at(case.opset).inputs
    at = rng.randrange(len(formals))
    if at < len(case.inputs) and case.inputs[at]:
        return _with_input(case, at, None)
    dtypes = [each for each in (*case.dtypes, *NAMES) if each in formals[at].dtypes]
    shape = [rng.choice(_LENGTHS) for _ in range(rng.randrange(4))]
    return _with_input(case, at, Tensor.of(_filled(rng, dtypes[0], shape)))


def change_an_attribute(rng, case, words):
    kinds = definition_of(case.op, case.domain).schema_at(case.opset).attributes
    if not kinds:
        return case
    name = rng.choice(sorted(kinds))
    attrs, kind = dict(case.attrs), kinds[name]
    old = attrs.pop(name, None)

    def draw():
        if kind.startswith("STRING"):
            word = rng.choice(words.get(name) or ["unknown"])
            if rng.random() < 0.5:
                word = "".join(_relisted(rng, word, lambda: rng.choice([*word, *"i.,->1"])))
            return word
        if kind == "TENSOR":
            return _filled(rng, "float32", [rng.choice(_LENGTHS)])
        return rng.choice(_INTEGERS if kind.startswith("INT") else _FLOATS)

    if not kind.endswith("S"):
        attrs[name] = draw()
    elif old is None:
        attrs[name] = [draw() for _ in range(rng.randrange(5))]
    else:
        attrs[name] = _relisted(rng, old, draw)
    if old is not None and rng.random() < 0.15:
        del attrs[name]
    return replace(case, attrs=attrs, outputs=case.outputs if rng.random() < 0.5 else ())


def change_the_opset(rng, case, _words):
    opset = rng.choice([each.since for each in definition_of(case.op, case.domain).history])
    return replace(case, opset=min(opset, NEWEST_OPSET))


def change_the_outputs(rng, case, _words):
    first = Tensor(next(filter(None, (*case.outputs, *case.inputs))).dtype, None)
    per_axis = Quant((0.5, 0.25), (0, 0), rng.randrange(-3, 4))
    choices = [(), (first,), (first, first), (first, None), (Tensor("int8", None, quant=per_axis),)]
    return replace(case, outputs=rng.choice(choices), activation=rng.choice([None, None, "relu6"]))


_MUTATIONS = [
    *[reshape_an_input, resize_matching_axes, change_a_value, change_an_attribute] * 3,
    change_a_dtype,
    add_or_drop_an_input,
    change_the_opset,
    change_the_outputs,
]


def mutants(op, count, seed=0):
    """`count` cases of `op` that fit its signature, and may or may not fit its definition."""
    rng = random.Random(f"{seed}/{op}")
    small, words = [], {}
    for ref, draft in zip(generated_cases(ops=[op]), drafts(op), strict=True):
        if sum(math.prod(each.shape) for each in draft.inputs if each) <= _MOST_ELEMENTS:
            small.append(ref)
        for name, value in draft.attrs.items():
            listed = value if isinstance(value, list) else [value]
            words.setdefault(name, []).extend(each for each in listed if isinstance(each, str))
    while count:
        case = replace(rng.choice(small).load(), expect_error=False)
        for _ in range(4):
            mutations = _MUTATIONS if any(case.inputs) else (change_an_attribute, change_the_opset)
            with np.errstate(all="ignore"):
                mutant = rng.choice(mutations)(rng, case, words)
            if count and mutant is not case and not case_faults(mutant):
                case, count = mutant, count - 1
                yield case
