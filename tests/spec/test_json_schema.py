import json
from importlib.resources import files
from pathlib import Path

import jsonschema
import pytest
import yaml

from opconform.model.case import ACTIVATION_RANGES
from opconform.model.dtypes import NAMES
from opconform.spec import fields, reader, tensors

SCHEMA = json.loads((files("opconform.spec") / "spec.schema.json").read_text())
VALIDATOR = jsonschema.Draft7Validator(SCHEMA)
BUNDLED = sorted((Path(__file__).parents[2] / "specs").rglob("*.yaml"))


def test_it_has_the_readers_keys():
    jsonschema.Draft7Validator.check_schema(SCHEMA)
    parts = SCHEMA["definitions"]
    assert set(SCHEMA["properties"]) == set(reader.FILE_KEYS)
    for name, keys in {
        "case": reader.CASE_KEYS,
        "input": tensors.INPUT_KEYS,
        "output": tensors.OUTPUT_KEYS,
        "attribute_tensor": tensors.ATTRIBUTE_KEYS,
        "quant": tensors.QUANT_KEYS,
        "source": fields.SOURCE_KEYS,
        "limits": fields.TOLERANCE_KEYS,
    }.items():
        assert set(parts[name]["properties"]) == set(keys)
    assert parts["dtype"]["enum"] == list(NAMES)
    assert parts["case"]["properties"]["activation"]["enum"] == list(ACTIVATION_RANGES)


def test_it_accepts_the_bundled_specs():
    assert len(BUNDLED) >= 5
    for path in BUNDLED:
        document = yaml.load(path.read_bytes(), yaml.CSafeLoader)
        assert [error.message for error in VALIDATOR.iter_errors(document)] == [], path


@pytest.mark.parametrize(
    "case",
    [
        "{inputs: []}",
        "{name: a, inputs: [], output: []}",
        "{name: a, inputs: [{dtype: int8}]}",
        "{name: a, inputs: [{dtype: int8, fill: 1}]}",
        "{name: a, inputs: [], tolerance: {ulp: 1, rtol: 1}}",
    ],
)
def test_it_refuses_a_malformed_case(case):
    assert not VALIDATOR.is_valid(yaml.safe_load(f"{{format: 1, cases: [{case}]}}"))
