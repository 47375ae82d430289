"""What import-linter can't see."""

import ast
import re
from pathlib import Path

import pytest

import opconform
from opconform.definitions import operator_names

ROOT = Path(__file__).parent.parent
CORE = (
    *("conformance/*.py", "conformance/definitions/*.py", "conformance/judging/*.py"),
    *("conformance/model/*.py", "conformance/running/*.py", "conformance/spec/*.py"),
    *("reference/*.py", "reference/recipes/variants.py", "adapters/lowerings/core/*.py"),
)
# Words of ONNX's own file format, which happen to be operators too.
OF_THE_FORMAT = {"Optional", "Constant"}


@pytest.mark.parametrize("pattern", CORE)
def test_the_core_names_no_operator(pattern):
    files = list(ROOT.glob(pattern))
    texts = {
        node.value
        for file in files
        for node in ast.walk(ast.parse(file.read_text("utf-8")))
        if isinstance(node, ast.Constant)
    }
    assert files
    assert texts & operator_names("") <= OF_THE_FORMAT


def test_every_public_name_exists_and_is_documented():
    documented = set(re.findall(r"`(\w+)", (ROOT / "docs" / "python.md").read_text("utf-8")))
    assert set(opconform.__all__) <= documented
    assert all(getattr(opconform, name) for name in opconform.__all__)
