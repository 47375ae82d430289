"""Baselines hold ids and digests, so a generated case must stay what it was."""

import hashlib
from pathlib import Path

import pytest

import opconform
from opconform.definitions.checks import case_faults
from opconform.reference.recipes.draft import Draft
from opconform.reference.recipes.fills import typical
from opconform.reference.recipes.randomness import Random
from opconform.reference.recipes.variants import variants_of
from opconform.suites.selection import find_case

DIGESTS = {
    "generated/Add/float32/typical": "df260142fcbe3468",
    "generated/Cast/bfloat16/typical,to=float32": "7e36bedc7eb61ebe",
    "generated/Conv/int8/1x1,maps=9": "2ce8cb29a1aed777",
    "generated/Gather/string/3x7x5,2x4,axis=1": "2dc74072d6252242",
    "generated/Min/int64/any_bits": "bcd6ee65417d2d7c",
    "generated/Softmax/float16/axis,axis=1,opset=11": "6cc409e9ee12fc1a",
    "generated/Sin/float64/octaves": "fa0b7313415be9dc",
}


@pytest.mark.parametrize("case_id", DIGESTS)
def test_an_id_keeps_its_content_and_a_seed_changes_it(case_id):
    assert find_case(case_id).digest() == DIGESTS[case_id]
    assert find_case(case_id, seed=1).digest() != DIGESTS[case_id]


def test_the_generator_is_splitmix64():
    random = Random("")
    random._start = random._start * 0
    assert random.bits((2,)).tolist() == [0xE220A8397B1DCDAF, 0x6E789E6AA1B965F4]


def test_adding_a_draft_changes_no_variant_of_another():
    def variants_among(names):
        x = typical("float32", (2, 3))
        own = [Draft("float32", name, [x], tags=["attributes"]) for name in names]
        return {(each.dtype, each.name) for each in variants_of("ArgMax", own, {"axis": 0})}

    assert variants_among("bcdefg") < variants_among("abcdefgh")


@pytest.mark.slow
def test_every_released_case_is_unchanged_and_every_case_is_well_formed():
    """The file has a mark for each case of the last release. Add those of the next one to it."""
    marks = set()
    for case in opconform.cases(["upstream", "ops", "generated"]):
        assert case_faults(case) == [], case.id
        marks.add(hashlib.sha256(f"{case.id} {case.digest()}".encode()).hexdigest()[:5])
    released = Path(__file__).with_name("released_cases.txt").read_text().split()
    assert set(released) - marks == set()
