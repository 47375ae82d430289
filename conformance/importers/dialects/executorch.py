"""ExecuTorch's kernel tests: `TensorFactory`, ATen's out variants and `EXPECT_TENSOR_*`."""

import math
import re
from dataclasses import dataclass, replace
from functools import partial
from itertools import product

import numpy as np

from opconform.importers.cpp.library import IGNORED, constant, ignore, traits
from opconform.importers.dialect import Dialect, Pin
from opconform.importers.dialects.aten_operators import OPERATORS, OUTPUT_COUNTS
from opconform.importers.dialects.overloads import apply
from opconform.importers.evaluator import numbers
from opconform.importers.evaluator.arguments import (
    array,
    expect,
    integer,
    items,
    shape_of,
    symbol,
)
from opconform.importers.evaluator.containers import size
from opconform.importers.evaluator.objects import Call
from opconform.importers.evaluator.trace import EXACT, ExpectedResult, as_written
from opconform.importers.evaluator.values import (
    ANY,
    MISSING,
    Api,
    Braces,
    Host,
    Maybe,
    Pointer,
    Symbol,
    Template,
    Type,
    Unknown,
    Value,
    Vec,
    known,
    spoil,
)
from opconform.importers.limits import Unreadable
from opconform.importers.operation import Operation, no_operator
from opconform.model.case import Tensor, Tolerance
from opconform.model.dtypes import Array, Shape, is_integer, name_of, to_numpy

_DTYPES = {"Byte": "uint8", "Char": "int8", "Short": "int16", "Int": "int32", "Long": "int64"}
_DTYPES |= {"Float": "float32", "Double": "float64", "Half": "float16", "BFloat16": "bfloat16"}
_DTYPES |= {"Bool": "bool", "UInt16": "uint16", "UInt32": "uint32", "UInt64": "uint64"}
_RTOL, _ATOL = 1e-5, 1e-8
_NARROW_ATOLS = {"float16": 1e-3, "bfloat16": 1e-2}
_TENSOR = Type("Tensor")


def _dtype(scalar_type: Value) -> str:
    if symbol(scalar_type) not in _DTYPES:
        raise Unreadable(f"uses an element type that is not understood: {symbol(scalar_type)}")
    return _DTYPES[symbol(scalar_type)]


def _element_type(scalar_type: Value) -> Type:
    name = symbol(scalar_type)
    return Type(_DTYPES[name]) if name in _DTYPES else Type("opaque", (name,))


@dataclass(eq=False)
class _Tensor(Host):
    dtype: str
    shape: Shape
    content: Array | ExpectedResult | Unknown
    type: Type = _TENSOR
    _sizes: Vec | None = None

    def spoil(self, doubt: Unknown) -> None:
        self.content = doubt

    @property
    def values(self) -> Array:
        if isinstance(self.content, ExpectedResult):
            raise Unreadable("uses one operator's result as another's input or golden")
        return np.asarray(known(self.content))

    def _dims(self) -> Shape:
        """An operator may have resized its output."""
        return self.values.shape

    def on_sizes(self, call: Call) -> Value:
        if self._sizes is None or tuple(self._sizes.stored) != self._dims():
            self._sizes = Vec(Type("int32"), list(self._dims()))
        return self._sizes  # the same each time, since begin() and end() are asked separately

    def on_size(self, call: Call, axis: Value) -> Value:
        return np.int64(self._dims()[integer(axis)])

    def on_dim(self, call: Call) -> Value:
        return np.int64(len(self.shape))

    def on_numel(self, call: Call) -> Value:
        return np.int64(math.prod(self._dims()))

    def on_nbytes(self, call: Call) -> Value:
        return size(self.values.nbytes)

    def on_scalar_type(self, call: Call) -> Value:
        return next(Symbol(name) for name, dtype in _DTYPES.items() if dtype == self.dtype)

    def on_const_data_ptr(self, call: Call) -> Value:
        if isinstance(self.content, ExpectedResult):
            return Pointer(Vec(Type(self.dtype), self.content.observe(call.machine.budget)))
        return Pointer(call.machine.sequence(Type(self.dtype), list(self.values.flat)))


@dataclass(eq=False)
class _Factory(Host):
    """Also stands for TensorListFactory."""

    type: Type

    def _tensor(self, values: Array) -> _Tensor:
        return _Tensor(name_of(values.dtype), values.shape, values)

    def on_make(self, call: Call, sizes: Value, data: Value, *rest: Value) -> Value:
        dtype, shape = _dtype(self.type.args[0]), shape_of(sizes)
        if rest and isinstance(rest[0], Vec | Braces) and items(rest[0]):
            raise Unreadable("gives its tensor strides or a dimension order")
        call.machine.budget.allocate(math.prod(shape))
        return self._tensor(array(items(data), dtype, shape))

    on_make_with_dimorder = on_make

    def on_full(self, call: Call, sizes: Value, value: Value, *dynamism: Value) -> Value:
        shape = shape_of(sizes)
        call.machine.budget.allocate(math.prod(shape))
        return self._tensor(np.full(shape, array([value], _dtype(self.type.args[0]))[0]))

    def on_zeros(self, call: Call, sizes: Value, *dynamism: Value) -> Value:
        return self.on_full(call, sizes, 0)

    def on_ones(self, call: Call, sizes: Value, *dynamism: Value) -> Value:
        return self.on_full(call, sizes, 1)

    def _like(self, call: Call, model: Value, value: int) -> Value:
        if isinstance(model, Vec | Braces):
            return Vec(_TENSOR, [self._like(call, item, value) for item in items(model)])
        return self.on_full(call, Braces(list(expect(model, _Tensor).shape)), value)

    def on_zeros_like(self, call: Call, model: Value, *dynamism: Value) -> Value:
        return self._like(call, model, 0)

    def on_ones_like(self, call: Call, model: Value, *dynamism: Value) -> Value:
        return self._like(call, model, 1)


def _operand(value: Value) -> Value:
    if isinstance(known(value), Maybe):
        return _operand(value.value)
    if isinstance(value, _Tensor):
        return Tensor.of(value.values)
    if isinstance(value, Vec | Braces):
        return [_operand(item) for item in items(value)]
    if isinstance(value, Symbol):
        return _DTYPES.get(value.name, value.name)
    return numbers.to_python(value) if numbers.is_number(value) else value


def _kernel(name: str, call: Call, context: Value, *args: Value) -> Value:
    """Records a call of `name`, whose last arguments are its outputs."""
    trace = call.machine.trace
    count = OUTPUT_COUNTS.get(name, {}).get(len(args), 1)
    given = args[-count:]
    try:
        if name not in OPERATORS:
            raise no_operator(name)
        operands = [_operand(arg) for arg in args[:-count]]
        call.machine.budget.walk(sum(x.values.size for x in operands if isinstance(x, Tensor)))
        listed = items(given[0]) if isinstance(given[0], Vec | Braces) else given
        outputs = [expect(output, _Tensor) for output in listed]
    except Unreadable as error:
        doubt = trace.refuse(str(error))
        for changed in given if name in OPERATORS else args:
            spoil(changed, doubt)
        return doubt
    results = [ExpectedResult(output.dtype, output.shape, is_checked=False) for output in outputs]
    for tensor, result in zip(outputs, results, strict=True):
        tensor.content = result
    trace.record(results, partial(_operation, name, operands, results, trace.expecting_failure))
    return given[0] if count == 1 else Vec(ANY, list(given))


def _operation(
    name: str, operands: list[Value], results: list[ExpectedResult], fails: bool
) -> Operation:
    outputs: list[Tensor | None] = []
    for position, result in enumerate(results):
        if fails:
            outputs.append(Tensor.of(np.zeros(result.shape, to_numpy(result.dtype))))
        else:
            outputs.append(
                result.golden() if result.expected or not position or result.is_checked else None
            )
    return apply(OPERATORS[name], outputs, *operands)


def _is_result(value: Value) -> bool:
    return isinstance(value, _Tensor) and isinstance(value.content, ExpectedResult)


def _expect_tensors(call: Call, first: Value, second: Value, *limits: Value) -> Value:
    if "LISTS" in call.name:
        for pair in zip(items(first), items(second), strict=True):
            _expect_tensors(replace(call, name=call.name.replace("LISTS", "")), *pair, *limits)
        return IGNORED
    for actual, wanted in ((first, second), (second, first)):
        # Two results set against each other check aliasing, and give no golden.
        if _is_result(actual) and not _is_result(wanted):
            call.machine.budget.allocate(math.prod(getattr(wanted, "shape", ())))
            _expect_golden(call.name, actual.content, wanted, limits)
    return IGNORED


def _expect_golden(
    macro: str, result: ExpectedResult, wanted: Value, limits: tuple[Value, ...]
) -> None:
    if result.is_checked and "DATA" in macro:
        return
    try:
        values = expect(wanted, _Tensor).values
        tolerance = Tolerance(rtol=_RTOL, atol=_NARROW_ATOLS.get(result.dtype, _ATOL))
        if limits:
            tolerance = Tolerance(rtol=as_written(limits[0]), atol=as_written(limits[1]))
    except Unreadable as error:
        result.flaw = str(error)
        return
    if wanted.dtype != result.dtype:
        result.flaw = "compares tensors of different dtypes"
    # `out` may be oversized; the operator resizes it.
    result.shape, result.is_checked, result.is_flat = values.shape, True, "DATA" in macro
    result.expected = dict(enumerate(values.flat))
    result.tolerance = tolerance if "CLOSE" in macro else EXACT


class _Features(Host):
    """Those of the portable kernels."""

    def field(self, name: str) -> Value:
        return {"is_aten": False, "output_resize": True}.get(name, super().field(name))


def _dtype_macros() -> str:
    """The ET_FORALL_ family, whose names spell out their lists."""
    integers = ["Byte", "Char", "Short", "Int", "Long"]
    groups = {"INT": integers, "FLOAT": ["Float", "Double"], "REAL": [*integers, "Float", "Double"]}
    groups["COMPLEX"] = ["ComplexFloat", "ComplexDouble"]
    extras = {"": [], "H": ["Half"], "HBF16": ["Half", "BFloat16"]}
    extras["HBBF16"] = ["Bool", "Half", "BFloat16"]
    added = {"": [], "_AND": ["a"], "_AND2": ["a", "b"], "_AND3": ["a", "b", "c"]}
    passed = {"": [], "_WITH": ["x"], "_WITH2": ["x", "y"]}
    lines = []
    for group, extra, more, others in product(groups, extras, added, passed):
        parameters = ", ".join([*added[more], *passed[others], "each"])
        body = " ".join(
            f"each({', '.join([*passed[others], f'opconform_ctype<ScalarType::{name}>', name])})"
            for name in groups[group] + extras[extra] + added[more]
        )
        lines.append(f"#define ET_FORALL_{group}{extra}_TYPES{more}{others}({parameters}) {body}")
    return "\n".join(lines)


def _resolve(scope: str, name: str) -> Value:
    if scope in ("ScalarType", "TensorShapeDynamism", "MemoryFormat"):
        return Symbol(name)
    if scope in ("aten", "native", "dim_order_ops", "et_copy") and name.endswith(
        ("_outf", "_out", "_")
    ):
        return partial(_kernel, name.removesuffix("_outf"))
    return MISSING


def _factory(call: Call) -> Value:
    return _Factory(replace(_FACTORY, args=call.template))


def _factory_member(owner: Type, name: str) -> Value:
    return _element_type(owner.args[0]) if name == "ctype" else MISSING


_FACTORY = Type("TensorFactory", make=_factory, member=_factory_member)
_CHECKS = product(("EXPECT", "ASSERT"), ("", "_DATA", "_LISTS"), ("EQ", "CLOSE", "CLOSE_WITH_TOL"))
_SPAN = Type("span")
DIALECT = Dialect(
    project="ExecuTorch",
    license="BSD-3-Clause",
    url="https://github.com/pytorch/executorch",
    pin=Pin(
        repository="https://github.com/pytorch/executorch",
        commit="cff6f4dd32e630945b7188512c1f2b4f102b05ad",
        paths=("/kernels/test/", "/runtime/core/test/", "/test/utils/"),
    ),
    folders=("kernels/test",),
    files=("op_*_test.cpp",),
    marker=re.compile(r"executorch/|torch::executor"),
    macros=f"""
        {_dtype_macros()}
        #define ET_EXPECT_KERNEL_FAILURE(...) OPCONFORM_FAILS(__VA_ARGS__)
        #define ET_EXPECT_KERNEL_FAILURE_WITH_MSG(...) OPCONFORM_FAILS(__VA_ARGS__)
        #define ET_EXPECT_DEATH(statement, ...) OPCONFORM_FAILS(statement)
        #define ET_SKIP_IF(...) opconform_log()
        #define ET_LOG(...)
        #define ET_CHECK_MSG(...)
        #define ET_DCHECK_MSG(...)
        #define ET_CHECK_SAME_SHAPE_AND_DTYPE2(...)
    """,
    api=Api(
        overrides={
            **{f"{level}_TENSOR{kind}_{how}": _expect_tensors for level, kind, how in _CHECKS},
            **dict.fromkeys(
                ("EXPECT_TENSOR_NE", "EXPECT_TENSOR_NOT_CLOSE", "runtime_init"), ignore
            ),
            **dict.fromkeys(("ScalarType", "TensorShapeDynamism", "MemoryFormat", "Scalar"), ANY),
            **dict.fromkeys(("TensorFactory", "TensorListFactory"), _FACTORY),
            **dict.fromkeys(
                ("KernelRuntimeContext", "RuntimeContext"), Type("context", make=ignore)
            ),
            "Tensor": _TENSOR,
            "ArrayRef": _SPAN,
            "IntArrayRef": Type("span", (Type("int64"),)),
            "TensorList": Type("span", (_TENSOR,)),
            "OptionalArrayRef": Template(lambda of: Type("optional", (Type("span", (of,)),))),
            "SizesType": Type("int32"),
            "Half": Type("float16"),
            "BFloat16": Type("bfloat16"),
            "opconform_ctype": Template(_element_type),
            **traits("ScalarTypeToCppType", "type", _element_type),
            **traits("ScalarTypeToCppTypeWrapper", "ctype", _element_type),
            "SupportedFeatures::get": constant(_Features()),
            "isIntegralType": lambda call, of, with_bool: (
                is_integer(_dtype(of)) or (with_bool and _dtype(of) == "bool")
            ),
            "isFloatingType": lambda call, of: _dtype(of) in numbers.FLOATS,
            "kDefaultRtol": _RTOL,
            "kDefaultAtol": _ATOL,
            "kDefaultHalfAtol": _NARROW_ATOLS["float16"],
            "kDefaultBFloat16Atol": _NARROW_ATOLS["bfloat16"],
        },
        library={"context_": IGNORED},
        resolve=_resolve,
    ),
)
