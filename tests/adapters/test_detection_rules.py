"""The rules for NonMaxSuppression and RoiAlign, on the runtimes that have their kernels."""

import numpy as np
import pytest
from small_cases import case, ramp, results_on

import opconform
from opconform import Tensor

WITH_SUPPRESSION = [
    pytest.param(name, marks=pytest.mark.runtime(name)) for name in ("tensorflow", "litert")
]


@pytest.mark.parametrize("backend", WITH_SUPPRESSION)
def test_the_written_cases_of_suppression_pass(backend):
    run = opconform.run("ops", backend, where=opconform.Filter(ops=["NonMaxSuppression"]), jobs=1)
    assert {(each.status, each.route) for each in run} == {("pass", "composed")}


@pytest.mark.parametrize("backend", WITH_SUPPRESSION)
def test_a_score_that_no_threshold_could_keep_is_skipped(backend):
    inputs = np.float32([[[0, 0, 1, 1]]]), np.float32([[[-np.inf]]]), np.int64(1), np.float32(0.5)
    tensors = (Tensor.of(np.asarray(each)) for each in inputs)
    (result,) = results_on(backend, case("NonMaxSuppression", *tensors))
    assert result.status == "skip"
    assert "-inf" in result.message


@pytest.mark.runtime("tensorflow")
def test_tensorflow_crops_only_regions_whose_samples_need_no_edge():
    def pooling(*regions):
        rois, batches = Tensor.of(np.float32(regions)), Tensor.of(np.arange(len(regions)))
        return case("RoiAlign", ramp((2, 2, 6, 8)), rois, batches, output_width=2)

    unlike_counts, at_the_edge = pooling([1, 1, 7, 4], [2, 2, 3, 5]), pooling([0, 0, 1, 1])
    inside, outside = results_on("tensorflow", unlike_counts, at_the_edge)
    assert (inside.status, inside.unjudged) == ("pass", 0)
    assert outside.status == "skip"
    assert "edge" in outside.message
