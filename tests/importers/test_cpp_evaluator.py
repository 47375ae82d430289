"""The evaluator computes what a C++ compiler would, or gives up."""

import random
import re

import numpy as np
import pytest
from imported_sources import confirmed, identity_test, imported, reason

from opconform.importers import limits


def values(tmp_path, body, prelude="", dtype="float", data="{}"):
    source = prelude + identity_test(body, data, dtype)
    (case,) = confirmed(imported(tmp_path, "onnxruntime", source))
    return case.inputs[0].values.tolist()


@pytest.mark.parametrize(
    ("expression", "wanted"),
    [
        ("7 / 2", 3),
        ("-7 / 2", -3),
        ("-7 % 3", -1),
        ("7 / 2.0", 3.5),
        ("0.1f", float(np.float32(0.1))),
        ("16777216.f + 1", 16777216),
        ("0u - 1", 2**32 - 1),
        ("-1 < 1u", 0),
        ("(uint8_t)300", 44),
        ("static_cast<int8_t>(200)", -56),
        ("int(-2.9)", -2),
        ("(int64_t)1 << 40", 2**40),
        ("010 + 0x10 + 0b10 + 1'000", 1026),
        ("(true ? 1 : 2.0) / 2", 0.5),
        ("std::round(2.5) + std::round(-0.5f)", 2),
        ("std::max<float>(1, 2.5)", 2.5),
        ("std::numeric_limits<int16_t>::lowest()", -32768),
        ("std::numeric_limits<float>::min()", 2.0**-126),
        ("sizeof(int16_t) * 3", 6),
        ("'a'", 97),
    ],
)
def test_arithmetic(tmp_path, expression, wanted):
    assert values(tmp_path, f"v.push_back({expression});", dtype="double") == [wanted]


def test_keeps_all_64_bits(tmp_path):
    data = "{9007199254740993, INT64_MIN}"
    assert values(tmp_path, "", dtype="int64_t", data=data) == [2**53 + 1, -(2**63)]


@pytest.mark.parametrize(
    ("prelude", "body", "wanted"),
    [
        (
            "",
            "for (int i = 0; i < 9; ++i) { if (i == 1) continue; "
            "if (i > 2) break; v.push_back(i); }",
            [0, 2],
        ),
        ("", "v = {1, 2}; for (auto& x : v) x *= 2; for (auto x : v) x = 0;", [2, 4]),
        (
            "",
            "v.resize(3); std::iota(v.begin(), v.end(), 4); std::reverse(v.begin(), v.end());",
            [6, 5, 4],
        ),
        (
            "",
            "int n = 2; std::vector<float> a(n), b{3}, c(n, 7); v = {a[1], b[0], c.back()};",
            [0, 3, 7],
        ),
        ("", "float a[3] = {5}; v.assign(a, a + 3);", [5, 0, 0]),
        ("", "auto copy = v; copy.push_back(1); auto& same = v; same.push_back(2);", [2]),
        (
            "",
            "int k = 1; auto f = [=] { return k; }; auto g = [&] { return k; }; "
            "k = 5; v = {f(), g()};",
            [1, 5],
        ),
        (
            "",
            "switch (2) { case 1: v.push_back(1); case 2: v.push_back(2); "
            "default: v.push_back(3); }",
            [2, 3],
        ),
        (
            "",
            'std::map<std::string, int> m = {{"b", 2}, {"a", 1}}; '
            "for (auto& [k, n] : m) v.push_back(n);",
            [1, 2],
        ),
        (
            "void add(std::vector<float>& to, std::vector<float> more = {8, 9}) { to = more; }",
            "add(v);",
            [8, 9],
        ),
        ("int f(int) { return 1; } int f(double) { return 2; }", "v = {f(1), f(1.0)};", [1, 2]),
        (
            "template <class T> T half(T x) { return x / 2; }",
            "v = {half(3), half(3.f), half<int>(5.0)};",
            [1, 1.5, 2],
        ),
        (
            "template <class T> int f(T) { return 1; } template <> int f<bool>(bool) { return 2; }",
            "v = {f<int>(0), f<bool>(0)};",
            [1, 2],
        ),
        (
            "struct P { int a; float b = 4; float sum() { return a + b; } };",
            "P p{1}, q = p; q.a = 2; v = {p.sum(), q.sum()};",
            [5, 6],
        ),
        ("enum class E { A = 3, B };\nconstexpr int kTwice = 2 * int(E::B);", "v = {kTwice};", [8]),
        ("#define EACH(f) f(1) f(2)\n#define PUSH(n) v.push_back(n##0);\n", "EACH(PUSH)", [10, 20]),
        (
            "#define A 2\n#if A > 1 && !defined(B)\nint k = 1;\n#else\nint k = 2;\n#endif\n",
            "v = {k};",
            [1],
        ),
        (
            "",
            "auto unused = mystery(); v = {1}; const int n = 2; mystery(n); v.push_back(n);",
            [1, 2],
        ),
        ("", 'if (HasWidget()) GTEST_SKIP() << "no"; v = {1};', [1]),
        ("", "int n = 0; do v.push_back(n++); while (false); v.push_back(++n);", [0, 2]),
        ("", "for (int i = 0, j = 4; i < j; i++, j--) v.push_back(j);", [4, 3]),
        ("", "switch (1) { case 1: v.push_back(1); break; default: v.push_back(2); }", [1]),
        ("", "int n = 0; decltype(n) m = 2.5; v = {m};", [2]),
        ("", "struct P { int a, b; }; P p{.b = 2}; v = {p.a, p.b};", [0, 2]),
        ("", "v = {1, 2}; v.back() = 3; v.at(0) += 4;", [5, 3]),
        ("int f(int n = 3);\nint f(int n) { return n; }", "v = {f()};", [3]),
        (
            "struct P { std::vector<int> a, b; P(int n) : a(n), b{n} {} int last(); };\n"
            "int P::last() { return b.back(); }",
            "P p(3); v = {p.a.size(), p.b.size(), p.last()};",
            [3, 1, 3],
        ),
        (
            "template <class T> using List = std::vector<T>;\n"
            "template <class T, int N = 2> T part(List<T> all) { return all[0] / N; }",
            "v = {part(List<int>{3}), part(List<float>{3})};",
            [1, 1.5],
        ),
    ],
)
def test_statements(tmp_path, prelude, body, wanted):
    assert values(tmp_path, body, prelude) == wanted


@pytest.mark.parametrize(
    ("body", "cause"),
    [
        ("v[0] = rand();", "not defined in the files read: rand"),
        ("shuffle_in_place(v);", "shuffle_in_place"),
        ("fill_buffer(v.data());", "fill_buffer"),
        ("float x = 1; update(x); v[0] = x;", "update"),
        ("float x = 1; update(&x); v[0] = x;", "update"),
        ("v[somewhere()] = 5;", "somewhere"),
        ("if (coin()) v[0] = 5;", "coin"),
        ("coin() && (v[0] = 5);", "coin"),
        ("v.sort_somehow();", "sort_somehow"),
        ("float x; v[0] = x;", "never set"),
        ("v[0] = v[2];", "past the end"),
        ("v[0] = 2147483647 + 1;", "leaves undefined"),
        ("v[0] = int(1e20);", "leaves undefined"),
        ("v[0] = *reinterpret_cast<int*>(v.data());", "pointer of another type"),
        ("goto end; v[0] = 5; end:;", "goto"),
        ("v[0] = = 5;", "does not parse"),
    ],
)
def test_never_guesses(tmp_path, body, cause):
    assert cause in reason(imported(tmp_path, "onnxruntime", identity_test(body)))


@pytest.mark.parametrize(
    "operand", ["-X", "1 + X", "1, X", "true ? 1 : X", "v[X]", "(int)X", "int{X}", "P{.a = X}.a"]
)
def test_an_unknown_may_decide_only_what_changes_nothing(tmp_path, operand):
    body = f"struct P {{ int a; }}; int n = 0; coin() && ({operand});"
    assert values(tmp_path, body.replace("X", "n"), data="{1}") == [1]
    changing = identity_test(body.replace("X", "n++"))
    assert "coin" in reason(imported(tmp_path, "onnxruntime", changing))


@pytest.mark.parametrize(
    ("prelude", "body", "cause"),
    [
        ("", "while (true) {}", "takes too many steps: more than 20,000"),
        ("", "v.resize(1ull << 40);", "allocates more than 4,000,000 elements"),
        ("", "std::vector<std::vector<int>> w(9999, std::vector<int>(9999));", "too many steps"),
        ("", 'std::string s = "ab"; for (;;) s = s + s;', "too many steps"),
        ("int f(int n) { return f(n + 1); }", "f(0);", "nests calls more than 48 deep"),
        ("struct S { S inner; };", "S s;", "nested too deeply"),
        ("", f"v[0] = {'(' * 5000}1{')' * 5000};", "nested too deeply"),
    ],
    ids=["loop", "resize", "nested", "string", "recursion", "struct", "parentheses"],
)
def test_a_runaway_block_costs_only_itself(tmp_path, monkeypatch, prelude, body, cause):
    monkeypatch.setattr(limits, "MAX_BLOCK_STEPS", 20_000)
    source = prelude + identity_test(body) + identity_test(name="Next")
    runaway, following = imported(tmp_path, "onnxruntime", source).accounts
    assert (runaway.status, following.status) == ("left", "imported")
    assert cause in runaway.reasons[0]


def test_lines_survive_comments_and_macros(tmp_path):
    source = "/* a\nb */\n#define M(a, \\\n b) a\nint k = M(1,\n2);\n#if 0\nTEST(A, Off) {}\n#endif"
    result = imported(tmp_path, "onnxruntime", source + identity_test(name="1st"))
    found = [(account.test, account.line, account.status) for account in result.accounts]
    assert found == [("A.Off", 8, "left"), ("Suite.1st", 10, "imported")]


def test_damaged_source_never_raises(tmp_path):
    body = "for (int i = 0; i < 2; i++) { v[i] += twice<float>(P{i}.a); }"
    prelude = "struct P { int a; }; template <class T> T twice(T x) { return 2 * x; }"
    tokens = re.findall(r"\w+|\S", prelude + identity_test(body))
    draw = random.Random(5)
    for _ in range(60):
        damaged = tokens[:]
        damaged[draw.randrange(len(tokens))] = draw.choice(["", "{", ")", "<", "#", '"', "/*"])
        text = " ".join(damaged).replace(": :", "::").replace("+ +", "++").replace("+ =", "+=")
        result = imported(tmp_path, "onnxruntime", text)
        assert result.faults or all(account.cases or account.reasons for account in result.accounts)
