from pathlib import Path

import pytest

from opconform.backend import parse_backend
from opconform.model.errors import SpecError
from opconform.profiles.reader import read_profile

FROZEN = Path(__file__).parent / "format1/every_key.yaml"


def test_the_frozen_sample_opens_whole():
    limits = parse_backend(f"reference:profile={FROZEN}").limits
    assert {
        (int(x.source.removeprefix("every_key.yaml:")), x.reason) for x in limits.exclusions
    } == {
        (3, "the device takes only float16, int8"),
        (4, "the device takes only rank 2 to 4"),
        (5, "the device takes only axes up to a length of 4096"),
        (6, "the device takes only opset 11, 13 to 17"),
        (8, "the device takes only constant weights, biases"),
        (10, "the device takes only int8, uint8 for quantised activations"),
        (10, "the device takes only one scale for each tensor of activations"),
        (11, "the device takes only int8 for quantised weights"),
        (11, "the device takes only symmetric quantisation of weights"),
        (12, "the device takes only the 6 operators listed"),
        (16, "Conv takes only rank 4"),
        (17, "Conv takes only tensors that are quantised"),
        (18, "Conv takes only constant W"),
        (19, "Conv takes only auto_pad NOTSET, VALID"),
        (19, "Conv takes only group 1"),
        (21, "Cast takes only to float16"),
        (21, "Cast takes only opset 13"),
        (22, "LeakyRelu takes only alpha 0.1"),
        (22, "LeakyRelu takes only axes up to a length of 16"),
        (23, "Mul takes only float16 for B"),
        (23, "Mul takes only rank 0, 4 for B"),
    }


@pytest.mark.parametrize(
    "text",
    [
        "operators: Add, Relu\nranks: 2, 3, 4",
        "operators: {Add, Relu}\nranks: 2..4",
        "operators:\n- Add\n- ai.onnx.Relu:\nranks: [2, 3 to 4]",
    ],
)
def test_other_spellings_say_the_same(profile, text):
    read = read_profile(profile(text))
    assert read.stated("", "operators") == ("Add", "Relu")
    assert list(read.stated("Add", "ranks")) == [2, 3, 4]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("rank: 4", "p.yaml:2: unknown key 'rank' in the profile; did you mean 'ranks'?"),
        (
            "operators: [Add,\n  Softmx]",
            "p.yaml:3: unknown operator 'Softmx'; did you mean 'Softmax'",
        ),
        ("operators: [com.microsoft.fastgelu]", "did you mean 'FastGelu'"),
        ("operators: [Add, Add]", "Add is repeated"),
        ("operators:\n  Add\n  Mul", "put commas between names"),
        ("operators:\n- Conv:\n  ranks: 4", "p.yaml:4: indent 'ranks' further"),
        ("operators: {}", "nothing would be allowed"),
        ("dtypes: [in8]", "unknown dtype 'in8'"),
        ("dtypes:", "'dtypes' has no value"),
        ("ranks: 4-2", "'4-2' is no whole number, nor a range"),
        ("ranks: -1", "less than 0"),
        ("opsets: 170", "knows only the opsets up to"),
        ("constant: [W]", "name single ones under an operator"),
        ("operators: {Conv: {constant: [w]}}", "Conv has no input 'w'; did you mean 'W'?"),
        ("operators: {Conv: {attributes: {stride: 1}}}", "did you mean 'strides'?"),
        ("operators: {com.acme.X: {attributes: {a: 1}}}", "--operators"),
        ("quantisation: {weights: {symmetric: perhaps}}", "p.yaml:2: in 'symmetric'"),
        ("ranks: 4\n---\nranks: 2", "a profile is only one"),
    ],
)
def test_a_mistake_is_named(profile, text, message):
    with pytest.raises(SpecError) as caught:
        read_profile(profile(text))
    assert message in str(caught.value)


def test_a_missing_file_and_a_later_format_are_named():
    with pytest.raises(SpecError, match=r"p\.yaml: can't be read"):
        parse_backend("reference:profile=p.yaml")
    Path("p.yaml").write_text("format: 2\nnews: 1")
    with pytest.raises(SpecError, match=r"^p\.yaml:1: format 2 is unknown[^\n]*$"):
        read_profile("p.yaml")


def test_the_label_leaves_out_the_folder_and_the_runner_gets_neither_option(profile, monkeypatch):
    monkeypatch.setenv("HOME", str(Path(profile("ranks: 4")).resolve().parent))
    backend = parse_backend("onnxruntime:profile=~/p.yaml,opset=13")
    assert backend.label == "onnxruntime:profile=p.yaml,opset=13"
    assert backend.runner_options == parse_backend("onnxruntime").runner_options
