"""A model gets the runtime's own defaults, unless the user gives others."""

import sys
from contextlib import closing

import pytest
from small_models import saved, whole_of

import opconform
from opconform.adapters.adapter import RUNNERS
from opconform.backend import parse_backend
from opconform.running.settings import Settings
from opconform.whole_models.deployed import open_as_deployed


@pytest.mark.parametrize(
    ("backend", "precision"),
    [
        ("onnxruntime", None),
        ("onnxruntime:provider=CUDAExecutionProvider", "tf32"),
        ("onnxruntime:provider=cuda,provider.use_tf32=0", None),
        ("torch", None),
        ("torch:device=cuda:1", "tf32"),
        ("torch:device=cuda,math=full", None),
        ("tensorflow:device=GPU:0", "tf32"),
        ("tensorflow:device=GPU:0,tf32=false", None),
    ],
)
def test_tf32_is_admitted_only_where_it_is_on(backend, precision):
    parsed = parse_backend(backend)
    assert parsed.adapter.deployed(parsed.given).get("precision") == precision


def test_a_provider_that_takes_no_node_does_not_pass_on_the_cpu(net):
    run = opconform.run_model(net, "onnxruntime:provider=Azure")
    whole = whole_of(run)
    assert (whole.status, run.exit_code) == ("unsupported", 1)
    assert whole.model.operators["Conv"] == {"unsupported": 3}


@pytest.mark.runtime("openvino")
@pytest.mark.parametrize(("given", "mode"), [("", "default"), (":mode=accuracy", "accuracy")])
def test_the_users_own_option_wins_and_the_label_stays(given, mode):
    with closing(open_as_deployed(parse_backend(f"openvino{given}"), Settings())) as opened:
        assert opened.backends[f"openvino{given}"].options["mode"] == mode


@pytest.mark.parametrize(("stated", "status"), [("float16", "pass"), ("", "fail")])
def test_a_precision_that_the_runner_states_is_named_and_admitted(file, tmp_path, stated, status):
    (tmp_path / "half.py").write_text(
        "import numpy as np\n"
        "from opconform_runner import Reply, Tensor\n"
        "class Runner:\n"
        f"    version, precision = '1', {stated!r}\n"
        "    def __init__(self, options): pass\n"
        "    def run(self, request):\n"
        "        x = request.inputs[0].array.astype(np.float16)\n"
        "        return Reply([Tensor.of(np.tanh(x).astype(np.float32))])\n"
    )
    backend = f"command:cmd={sys.executable} {RUNNERS}/bootstrap.py {tmp_path}/half.py,form=onnx"
    model = saved(file, "g (float[64] x) => (float[64] y) { y = Tanh(x) }")
    whole = whole_of(opconform.run_model(model, backend))
    assert whole.status == status
    assert whole.model.precision.startswith(stated or "float32")
