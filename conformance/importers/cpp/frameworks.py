"""The macros and assertions of GoogleTest, doctest and Boost.Test."""

from collections.abc import Callable
from dataclasses import replace

from opconform.importers.assertions import expect_close, expect_true
from opconform.importers.cpp.library import IGNORED, ignore
from opconform.importers.evaluator.objects import Call
from opconform.importers.evaluator.trace import EXACT, Approximately, as_written
from opconform.importers.evaluator.values import ANY, Builtin, Type, Value
from opconform.importers.limits import Abandoned
from opconform.model.case import Tolerance

MACROS = """
#define GTEST_SKIP() return opconform_skip()
#define OPCONFORM_FAILS(...) { opconform_failing(true); __VA_ARGS__; opconform_failing(false); }
#define EXPECT_ANY_THROW(statement) OPCONFORM_FAILS(statement)
#define ASSERT_ANY_THROW(statement) OPCONFORM_FAILS(statement)
#define EXPECT_THROW(statement, ...) OPCONFORM_FAILS(statement)
#define ASSERT_THROW(statement, ...) OPCONFORM_FAILS(statement)
#define EXPECT_DEATH(statement, ...) OPCONFORM_FAILS(statement)
#define EXPECT_NO_THROW(...) __VA_ARGS__
#define ASSERT_NO_THROW(...) __VA_ARGS__
#define SCOPED_TRACE(...)
#define TYPED_TEST_SUITE(suite, types, ...) using opconform_types_of_##suite = types
#define TYPED_TEST_CASE(suite, types, ...) using opconform_types_of_##suite = types
#define TEST_SUITE(...) namespace
#define SUBCASE(...)
#define CAPTURE(...)
#define BOOST_AUTO_TEST_SUITE(...)
#define BOOST_FIXTURE_TEST_SUITE(...)
#define BOOST_AUTO_TEST_SUITE_END()
"""

# doctest::Approx allows epsilon * (1 + max(|a|, |b|)); its default is 100 float32 epsilons.
APPROX = Tolerance(rtol=1.1920929e-5, atol=1.1920929e-5)


class _Approx(Approximately):
    def on_epsilon(self, call: Call, epsilon: Value) -> Value:
        limit = as_written(epsilon)
        return replace(self, tolerance=Tolerance(rtol=limit, atol=limit))


def percent(limit: Value) -> Tolerance:
    return Tolerance(rtol=float(f"{as_written(limit) / 100:.12g}"))


def comparison(tolerance: Callable[..., Tolerance]) -> Builtin:
    """An assertion whose arguments after the first two give its tolerance."""

    def compare(call: Call, first: Value, second: Value, *limits: Value) -> Value:
        expect_close(first, second, tolerance(*limits))
        return IGNORED

    return compare


def _holds(call: Call, claim: Value, *message: Value) -> Value:
    expect_true(claim)
    return IGNORED


def _skip(call: Call) -> None:
    raise Abandoned("upstream skips it")


def _failing(call: Call, expected: bool) -> None:
    call.machine.trace.expecting_failure = expected


def _elements(call: Call, wanted: Value) -> Value:
    return wanted if isinstance(wanted, Approximately) else Approximately(wanted, EXACT)


def _within(call: Call, wanted: Value, limit: Value) -> Value:
    return Approximately(wanted, Tolerance(atol=as_written(limit)))


_GOOGLE: dict[str, Builtin] = {
    "TRUE": _holds,
    "EQ": comparison(lambda: EXACT),
    "THAT": comparison(lambda: EXACT),
    "NEAR": comparison(lambda limit: Tolerance(atol=as_written(limit))),
    # Four ULPs.
    "FLOAT_EQ": comparison(lambda: Tolerance(rtol=4.77e-7)),
    "DOUBLE_EQ": comparison(lambda: Tolerance(rtol=8.9e-16)),
    **dict.fromkeys(("FALSE", "NE", "LT", "LE", "GT", "GE", "STREQ"), ignore),
}

ASSERTIONS: dict[str, Value] = {
    **{
        f"{level}_{name}": check
        for name, check in _GOOGLE.items()
        for level in ("EXPECT", "ASSERT")
    },
    "ElementsAreArray": _elements,
    "FloatNear": _within,
    "Matcher": ANY,
    "testing::Types": Type("types"),
    **dict.fromkeys(("CHECK", "REQUIRE", "CHECK_MESSAGE", "BOOST_CHECK", "BOOST_REQUIRE"), _holds),
    **dict.fromkeys(("CHECK_EQ", "BOOST_CHECK_EQUAL", "BOOST_REQUIRE_EQUAL"), _GOOGLE["EQ"]),
    **dict.fromkeys(("BOOST_CHECK_CLOSE", "BOOST_REQUIRE_CLOSE"), comparison(percent)),
    "BOOST_CHECK_CLOSE_FRACTION": comparison(lambda limit: Tolerance(rtol=as_written(limit))),
    "Approx": lambda call, value: _Approx(value, APPROX),
    "opconform_skip": _skip,
    "opconform_failing": _failing,
}
