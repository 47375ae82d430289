"""Models and inputs as they really come."""

import numpy as np
import onnx
import pytest
from small_models import notable, saved, whole_of

import opconform
from opconform import UsageError
from opconform.cli import main
from opconform.whole_models.made_up import MadeUp
from opconform.whole_models.network import Network

TEXT = """g (int64[batch,length] ids, int64[batch,length] kinds, int64[batch,length] attention_mask)
    => (float[batch,length,4] y) {
    words = Gather(vocabulary, ids)
    types = Gather(two, kinds)
    sum = Add(words, types)
    kept = Cast<to=1>(attention_mask)
    column = Unsqueeze(kept, last)
    y = Div(sum, column)
}"""
IDS = np.int64([[1, 0, 1]])
GIVEN = {"ids": IDS, "kinds": IDS, "attention_mask": np.ones((1, 3), np.int64)}


@pytest.fixture
def text_model(file):
    return saved(file, TEXT, vocabulary=(50, 4), two=(2, 4), last=np.int64([2]))


def passes(model, **options):
    whole = whole_of(opconform.run_model(model, **options))
    assert (whole.status, whole.culprits) == ("pass", [])
    return whole


def test_made_up_inputs_are_valid_seeded_and_said_to_be(text_model):
    whole = passes(text_model, dims={"batch": 2})
    assert "made up, from seed 0, with batch=2, length=16" in whole.model.remarks[0]
    assert whole.digest != passes(text_model, dims={"batch": 2}, seed=1).digest
    first, second = (MadeUp(Network(text_model), {}, 0).values() for _ in range(2))
    assert np.array_equal(first["ids"], second["ids"])
    assert (first["attention_mask"] == 1).all()


def test_a_mask_stays_ones_while_the_ids_beside_it_can_be_narrowed(text_model):
    made_up = MadeUp(Network(text_model), {}, 0)
    assert made_up.narrow(["ids", "attention_mask"])
    assert made_up.values()["ids"].max() < 100
    assert (made_up.values()["attention_mask"] == 1).all()
    assert made_up.narrow(["attention_mask"])
    assert not made_up.values()["attention_mask"].any()


def test_made_up_inputs_avoid_nan(file):
    whole = passes(saved(file, "g (float[64] x) => (float[64] y) { y = Log(x) }"))
    assert not any("NaN" in remark for remark in whole.model.remarks)


def test_every_form_of_the_same_inputs_gives_the_same_result(text_model, tmp_path):
    np.savez(tmp_path / "named.npz", **GIVEN)
    np.savez_compressed(tmp_path / "ordered.npz", *GIVEN.values())
    np.savez(
        tmp_path / "typed.npz", ids=IDS.astype(">i4"), kinds=IDS > 0, attention_mask=np.ones((1, 3))
    )
    for folder in ("npy", "pb/test_data_set_0"):
        (tmp_path / folder).mkdir(parents=True)
    for at, (name, values) in enumerate(GIVEN.items()):
        np.save(tmp_path / f"npy/{name}.npy", np.asfortranarray(values))
        onnx.save_tensor(
            onnx.numpy_helper.from_array(values), tmp_path / f"pb/test_data_set_0/input_{at}.pb"
        )
    forms = [tmp_path / name for name in ("named.npz", "ordered.npz", "typed.npz", "npy", "pb")]
    assert len({passes(text_model, inputs=form).digest for form in (GIVEN, *forms)}) == 1


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"inputs": {"idz": IDS}}, "lacks the input 'ids'; it has 'idz'"),
        ({"inputs": GIVEN | {"ids": IDS[0]}}, r"'ids' has the shape \[3\]"),
        ({"inputs": GIVEN | {"ids": IDS / 2}}, "values that int64 can't hold"),
        ({"inputs": GIVEN | {"ids": IDS * 50}}, "the Gather 'words' can't take"),
        ({"inputs": GIVEN, "dims": {"length": 4}}, "length was set to 4"),
        ({"inputs": __file__}, "is not an .npz"),
        ({"inputs": "absent.npz"}, "can't read absent.npz"),
        ({"dims": {"lenght": 4}}, "did you mean 'length'"),
    ],
)
def test_bad_inputs_get_a_list_of_what_the_model_wants(text_model, options, cause):
    with pytest.raises(UsageError, match=cause) as refusal:
        opconform.run_model(text_model, **options)
    assert "\n  kinds: int64 [batch, length]" in str(refusal.value)


@pytest.mark.parametrize(
    ("content", "cause"),
    [(b"", "has no nodes"), (b"version https://git-lfs.github.com/spec/v1\noid", "git lfs pull")],
)
def test_what_is_no_model_is_named(file, content, cause):
    file.write_bytes(content)
    with pytest.raises(UsageError, match=cause):
        opconform.run_model(file)


def test_external_data_is_read_through_a_caches_links_and_only_beside_the_model(net, tmp_path):
    blobs, snapshot = tmp_path / "blobs", tmp_path / "snapshot"
    blobs.mkdir()
    snapshot.mkdir()
    onnx.save(onnx.load(net), blobs / "net.onnx", save_as_external_data=True, location="net.data")
    for name in ("net.onnx", "net.data"):
        (snapshot / name).symlink_to(blobs / name)
    assert passes(snapshot / "net.onnx").relative_error == passes(net).relative_error
    (blobs / "net.data").rename(tmp_path / "net.data")
    with pytest.raises(UsageError, match=r"net\.data, which can't be read"):
        opconform.run_model(blobs / "net.onnx")
    (blobs / "net.data").symlink_to(tmp_path / "net.data")
    with pytest.raises(UsageError, match="outside the model's folder"):
        opconform.run_model(blobs / "net.onnx")


def test_nodes_may_be_unnamed_and_out_of_order(net, miscompiling):
    model = onnx.load(net)
    for node in model.graph.node:
        node.name = ""
    model.graph.node.reverse()
    onnx.save(model, net)
    assert whole_of(opconform.run_model(net, miscompiling("kernel-Tanh-2"))).culprits == [["e"]]


def test_a_runtime_may_refuse_a_file_that_breaks_onnxs_rules(net):
    model = onnx.load(net)
    model.graph.node[0].name = model.graph.node[1].name
    onnx.save(model, net)
    whole = whole_of(opconform.run_model(net))
    assert whole.status == "unsupported"
    assert "two nodes are called 'relu1'" in whole.message


def test_opset_7_is_judged(file):
    text = """g (float[1,2,4,4] x) => (float[1,32] y) {
        a = BatchNormalization<spatial=1>(x, one, b, b, one)
        c = Clip<min=0.0, max=6.0>(a)
        d = Flatten(c)
        y = Softmax(d)
    }"""
    assert passes(saved(file, text, 7, one=np.float32([1, 2]), b=(2,))).model.notable == []


def test_a_runtime_is_not_blamed_for_the_dtype_that_we_guess(file):
    text = """g (uint8[2,3] x) => (float[2,3] y) {
        a = com.microsoft.DequantizeLinear<axis=1>(x, too_few_scales)
        y = Tanh(a)
    }"""
    saved(file, text, domains=', "com.microsoft": 1', too_few_scales=np.float32([1, 2]))
    messages = [result.message for result in opconform.run_model(file, "onnxruntime")]
    assert any("scale must be 1D tensor with size 3" in message for message in messages[1:])
    assert not any("Type Error" in message for message in messages)


LACKING = {
    "random": "r = RandomNormalLike(a)",
    "contrib": "r = com.microsoft.Trilu(a)",
    "sequence": "parts = SplitToSequence(a) r = ConcatFromSequence<axis=0>(parts)",
    "branch": """total = ReduceSum<keepdims=0>(a) is_up = Greater(total, zero)
        r = If(is_up) <then_branch = t () => (float[4,8] up) { up = Neg(a) },
                       else_branch = e () => (float[4,8] down) { down = Abs(a) }>""",
}


@pytest.mark.parametrize("middle", LACKING.values(), ids=LACKING)
def test_nodes_that_the_reference_lacks_are_unjudged_and_the_rest_is_judged(
    file, miscompiling, middle
):
    text = f"g (float[4,8] x) => (float[4,8] y) {{ a = Exp(x) {middle} b = Mul(r, x) y = Tanh(b) }}"
    saved(file, text, domains=', "com.microsoft": 1', zero=np.float32(0))
    run = opconform.run_model(file, ["onnxruntime", miscompiling("kernel-Tanh-1.01")])
    right, wrong = whole_of(run, "onnxruntime"), whole_of(run, "faulty")
    assert (right.status, wrong.culprits) == ("pass", [["y"]])
    assert ["r"] in notable(right, "unjudged")
    assert any("come from onnxruntime" in remark for remark in right.model.remarks)


def test_values_come_from_the_backend_that_is_named(file):
    text = "g (float[4] x) => (float[4] y) { r = RandomUniformLike(x) y = Add(r, x) }"
    whole = passes(saved(file, text), values_from="onnx-reference")
    assert whole.model.notable[0].message.endswith("come from onnx-reference")


def test_a_models_own_functions_are_looked_into(file):
    function = (
        '<domain: "local", opset_import: ["": 17]> Soft (p) => (q) { t = Tanh(p) q = Mul(p, t) }'
    )
    text = "g (float[8] x) => (float[8] y) { y = local.Soft(x) }"
    assert passes(saved(file, text, domains=', "local": 1', functions=function)).ops == (
        "Tanh",
        "Mul",
    )


def test_run_points_here(net, capsys):
    assert main(["run", str(net), "--out", str(net.parent / "out")]) == 2
    assert "opconform model" in capsys.readouterr().err
