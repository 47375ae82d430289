"""Imports source text that a test has written in some project's style."""

from pathlib import Path

from opconform.importers.importing import import_tests


def imported(folder: Path, dialect, source, name="sample_test.cc"):
    (folder / name).write_text(source)
    return import_tests(dialect, folder / name)


def confirmed(result):
    """The cases, given that every block yielded one and the reference agrees with all."""
    assert [(a.test, a.reasons) for a in result.accounts if a.status != "imported"] == []
    assert [case.skip for case in result.cases if case.skip] == []
    return result.cases


def reason(result):
    """Why the only block yielded nothing."""
    (account,) = result.accounts
    assert account.status == "left"
    assert result.cases == []
    return account.reasons[0]


def identity_test(body="", data="{1, 2}", dtype="float", name="Case"):
    """An OpTester block whose input and golden are the vector `v`, after `body` has run."""
    return f"""
    TEST(Suite, {name}) {{
      std::vector<{dtype}> v = {data};
      {body}
      OpTester test("Identity", 14);
      std::vector<int64_t> dims{{static_cast<int64_t>(v.size())}};
      test.AddInput<{dtype}>("x", dims, v);
      test.AddOutput<{dtype}>("y", dims, v);
      test.Run();
    }}"""
