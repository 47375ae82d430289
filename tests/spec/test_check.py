import pytest

from opconform.cli import main

SPEC = """format: 1
op: Abs
cases:
  - name: a
    inputs: [{dtype: int8, data: [-1, 2]}]
    outputs: [{dtype: int8, data: [1, 2]}]
"""
WRONG = SPEC.replace("[1, 2]", "[1, 3]")
MISSHAPEN = SPEC.replace("Abs", "Add").replace("2]}]", "2]}, {dtype: int8, data: [1, 2, 3]}]", 1)


@pytest.fixture
def check(tmp_path, capsys):
    def check(*texts):
        for number, text in enumerate(texts):
            (tmp_path / f"s{number}.yaml").write_text(text)
        status = main(["check", *map(str, sorted(tmp_path.iterdir()))])
        return status, "".join(capsys.readouterr())

    return check


@pytest.mark.parametrize(
    ("text", "status", "said"),
    [
        (SPEC, 0, "1 agree"),
        (WRONG, 1, "s0/a: the reference disagrees"),
        (MISSHAPEN, 1, "breaks the definition of Add"),
        (WRONG + "    skip: disputed\n", 0, "1 marked skip"),
        (SPEC + "domain: a.b\nopset: 1\n", 0, "1 could not be held against the reference"),
    ],
)
def test_goldens_are_held_against_the_reference(check, text, status, said):
    got_status, output = check(text)
    assert got_status == status
    assert said in output


def test_every_fault_is_listed_at_once(check):
    status, output = check(SPEC.replace("int8", "int9"), SPEC + "opsett: 1\n", WRONG)
    assert status == 2
    for said in ("s0.yaml:5:", "s0.yaml:6:", "s1.yaml:7:", "s2/a: the reference disagrees"):
        assert said in output


def test_the_upstream_goldens_agree(capsys):
    assert main(["check", "upstream"]) == 0
    assert "16 cases: 16 agree" in capsys.readouterr().out
