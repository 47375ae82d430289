import pytest

from opconform import UsageError
from opconform.backend import parse_backend, parse_backends


@pytest.mark.parametrize(
    ("text", "label"),
    [
        ("onnxruntime", "onnxruntime"),
        ("onnxruntime:optimization=all,threads=2", "onnxruntime:optimization=all,threads=2"),
        ("onnxruntime:python=venv/bin/python,jobs=2,reset=reboot", "onnxruntime"),
        ("onnxruntime:provider.backend_path=/opt/lib.so", "onnxruntime"),
        ("tensorflow:device=/GPU:0", "tensorflow:device=/GPU:0"),
        ("onnxruntime:precision=float16, jobs=1", "onnxruntime:precision=float16"),
        ('onnxruntime:label="old, slow"', "old, slow"),
    ],
)
def test_the_label_is_the_text_less_paths_commands_and_jobs(text, label):
    assert parse_backend(text).label == label


def test_quotes_keep_commas_and_doubled_quotes():
    backend = parse_backend('onnxruntime:reset="echo ""a,b""",optimization=ALL')
    assert backend.given == {"reset": 'echo "a,b"', "optimization": "all"}


@pytest.mark.parametrize(
    ("text", "complaint"),
    [
        ("onnxruntim", "did you mean 'onnxruntime'"),
        ("onnxruntime:thread=2", "did you mean 'threads'"),
        ("onnxruntime:threads=0", "positive whole number"),
        ("onnxruntime:jobs=1,jobs=2", "twice"),
        ("onnxruntime:precision=int8", "not one of"),
        ("onnxruntime:reset=a,b", "double quotes"),
        ('onnxruntime:reset="a', "expected key=value"),
        ("onnx-backend", "needs module="),
    ],
)
def test_a_mistake_is_named(text, complaint):
    with pytest.raises(UsageError, match=complaint):
        parse_backend(text)


def test_labels_must_differ():
    with pytest.raises(UsageError, match="label="):
        parse_backends(["onnxruntime", "onnxruntime:python=other"])
