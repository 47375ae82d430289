import pytest
from small_cases import case, ramp, results_on, scaled

from opconform.model.case import Tensor
from opconform.model.errors import BackendError

pytestmark = pytest.mark.runtime("armnn")


def test_verdicts_follow_arm_nns_own_signals():
    stored = ramp((2, 3), "uint8", quant=scaled(0.5, zero_point=3))
    total = Tensor("uint8", (2, 3), quant=scaled(0.25, zero_point=9))
    image, kernel = ramp((1, 2, 4, 4)), (3, 2, 2, 2)
    wanted = [
        (case("Add", stored, stored, out=total, activation="relu6"), "pass"),
        (case("Conv", image, ramp(kernel, const=True)), "pass"),
        (case("Conv", image, ramp(kernel)), "unsupported"),  # weights must be constants
        (case("Cast", ramp((3,), "uint8"), to=1), "unsupported"),
        (case("Sign", image), "unsupported"),  # its code is newer than the parser
        (case("Relu", ramp((3,), "int32")), "unsupported"),  # CpuRef lacks the dtype
        (case("Identity", ramp((3,), "int8")), "skip"),
        (case("Neg", ramp(())), "skip"),
    ]
    results = results_on("armnn", *(given for given, _ in wanted))
    assert [result.status for result in results] == [status for _, status in wanted]


def test_an_absent_backend_does_not_fall_back():
    with pytest.raises(BackendError, match=r"no GpuAcc backend \(it has CpuRef"):
        results_on("armnn:compute=GpuAcc")
