import hashlib
from functools import cache

import pytest

import opconform
from opconform import Filter
from opconform.model.result import FAILING
from opconform.spec.built_cases import as_if_read
from opconform.suites.graphs import graph_cases
from opconform.suites.selection import find_case

# Baselines hold these ids. Add to a family freely, and then update its line; never rename.
FAMILIES = {
    "activations": (198, "9bed4e26"),
    "again": (181, "50cfc489"),
    "algebra": (228, "b49cfd2c"),
    "attention": (264, "048ef29e"),
    "blocked": (85, "0289bc25"),
    "buffers": (148, "8ea1d789"),
    "casts": (216, "7cf2fff5"),
    "clipping": (108, "da053073"),
    "convolution": (303, "07dbbf98"),
    "folding": (115, "ffccdfc3"),
    "gelu": (244, "66901ec2"),
    "logic": (83, "51c729bf"),
    "normalisation": (393, "8d5cc17a"),
    "padding": (193, "f659c733"),
    "products": (247, "53e62ded"),
    "quantisation": (290, "487a19c1"),
    "quantised_operators": (190, "14090c63"),
    "quantised_products": (228, "b6095690"),
    "random": (500, "74619e9b"),
    "reductions": (99, "7b4310a4"),
    "refeeds": (98, "c57968e5"),
    "reruns": (174, "686be0f6"),
    "reshapes": (237, "6e2e510c"),
    "slices": (212, "662a00fe"),
    "subexpressions": (121, "7ad41707"),
    "transposes": (281, "b42b9376"),
    "turned_products": (104, "00aa19cc"),
}


@cache
def all_ids():
    return [ref.id for ref in graph_cases()]


def test_no_id_has_changed():
    by_family = {}
    for case_id in sorted(all_ids()):
        by_family.setdefault(case_id.split("/")[1], []).append(case_id)
    found = {
        family: (len(ids), hashlib.sha256("\n".join(ids).encode()).hexdigest()[:8])
        for family, ids in by_family.items()
    }
    assert found == FAMILIES
    assert len(set(all_ids())) == len(all_ids()) >= 3000


def test_a_case_depends_on_its_id_and_the_seed_alone():
    for case_id in all_ids()[::400]:
        (listed,) = opconform.cases("graphs", Filter(ids=[case_id]))
        assert listed.digest() == find_case(case_id).digest() == as_if_read(listed).digest()
    case_id = "graphs/padding/pad_then_pool/MaxPool"
    assert find_case(case_id, seed=1).digest() != find_case(case_id).digest()


def test_the_optimiser_is_on_unless_it_is_switched_off():
    case = find_case("graphs/normalisation/square_layer_norm/plain")
    run = opconform.run([case], ["onnxruntime", "onnxruntime:optimization=none,label=off"])
    assert {result.backend: (result.status, result.blame) for result in run} == {
        "onnxruntime": ("fail", "combination"),
        "off": ("pass", None),
    }


@pytest.mark.slow
def test_unoptimised_onnx_runtime_fails_only_where_one_of_its_kernels_does():
    run = opconform.run("graphs", "onnxruntime:optimization=none", jobs=1)
    assert run.own_faults == []
    assert [x.case for x in run if x.status in FAILING and x.blame != "kernel"] == []
    assert sum(result.status == "pass" for result in run) > 0.99 * len(all_ids())
