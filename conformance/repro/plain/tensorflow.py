"""The writer for TensorFlow."""

import json
import os
import subprocess
from functools import partial
from typing import Any

from opconform.model.dtypes import Array, name_of
from opconform.repro.plain.draft import Draft, NoScript
from opconform.repro.plain.literals import call_source, indented, list_source, number_source
from opconform.running.worker import TELEMETRY_OFF

# tf.raw_ops takes only keywords, while a program gives inputs by position, as the C API does.
# Python renames some inputs and attributes, too.
_SIGNATURES = """
import inspect, json, sys
import tensorflow as tf
from tensorflow.python.framework import op_def_registry

def describe(op):
    definition = op_def_registry.get(op)
    inputs = [each.name for each in definition.input_arg]
    inferred = {
        name
        for each in definition.input_arg
        for name in (each.type_attr, each.number_attr, each.type_list_attr)
    }
    attrs = sorted(definition.attr, key=lambda each: each.HasField("default_value"))
    own = inputs + [each.name for each in attrs if each.name not in inferred]
    names = list(inspect.signature(getattr(tf.raw_ops, op)).parameters)
    renamed = (name for name in names if name not in own)
    keywords = {name: name if name in names else next(renamed) for name in own}
    return {
        "inputs": [keywords[name] for name in inputs],
        "keywords": keywords,
        "gives_list": any(each.number_attr for each in definition.output_arg),
    }

print("\\n" + json.dumps({op: describe(op) for op in sys.argv[1:]}))
"""
_ASKING_SECONDS = 300


def _signatures(python: str, ops: list[str]) -> Any:
    """Asked of TensorFlow in a process of its own, since the host imports no runtime."""
    try:
        asked = subprocess.run(
            [python, "-c", _SIGNATURES, *ops],
            capture_output=True,
            text=True,
            errors="replace",
            cwd="/",  # so that no file of the user's shadows a module
            env=os.environ | TELEMETRY_OFF,
            timeout=_ASKING_SECONDS,
        )
    except subprocess.TimeoutExpired as error:
        raise NoScript("TensorFlow's Python package did not load in time") from error
    if asked.returncode:
        cause = asked.stderr.strip().rpartition("\n")[2]
        raise NoScript(f"TensorFlow's Python package can't describe these ops: {cause}")
    return json.loads(asked.stdout.splitlines()[-1])


def _attribute(value: Any) -> str:
    return number_source(value) if isinstance(value, float) else repr(value)


def _statement(call: dict[str, Any], signature: dict[str, Any]) -> str:
    tensors = [each if isinstance(each, str) else list_source(each) for each in call["inputs"]]
    arguments = [f"{key}={each}" for key, each in zip(signature["inputs"], tensors, strict=True)]
    keywords = signature["keywords"]  # without the attributes that follow from the inputs
    attrs = {keywords[key]: each for key, each in call["attrs"].items() if key in keywords}
    arguments += [f"{key}={_attribute(each)}" for key, each in attrs.items()]
    results = ", ".join(call["outputs"])
    if signature["gives_list"]:
        results = f"[{results}]"
    return call_source(f"{results} = tf.raw_ops.{call['op']}", *arguments, indent=4)


def _constant(draft: Draft, name: str, values: Array) -> str:
    dtype = ", tf.string" if name_of(values.dtype) == "string" else ""
    return f"{name} = tf.constant({draft.array(name, values)}{dtype})"


def tensorflow(draft: Draft) -> None:
    options, program = draft.options, draft.program
    if "library" in options:
        raise NoScript("TensorFlow's Python package would not use the library= under test")
    calls = program.meta["calls"]
    signatures = _signatures(draft.python, [call["op"] for call in calls])
    device = draft.device.partition(",")[0]
    if options["onednn"] != "auto":
        draft.environment["TF_ENABLE_ONEDNN_OPTS"] = str(int(options["onednn"] == "true"))
    if not device.startswith("CPU"):
        draft.environment["ENABLE_RUNTIME_UPTIME_TELEMETRY"] = "0"
        if options["tf32"] == "false":
            draft.environment["NVIDIA_TF32_OVERRIDE"] = "0"
    draft.imports.append("import tensorflow as tf")
    draft.setup += [
        f"tf.config.threading.set_intra_op_parallelism_threads({int(options['threads'])})",
        "tf.config.set_soft_device_placement(False)",
        "",
    ]
    draft.define_inputs(partial(_constant, draft))
    statements = [_statement(call, signatures[call["op"]]) for call in calls]
    draft.calls += [f"with tf.device({device!r}):", *map(indented, statements or ["pass"])]
    if options["async"] == "true":
        draft.setup.append("tf.config.experimental.set_synchronous_execution(False)")
        draft.calls += [f"{name}.numpy()  # waits for it" for name, _ in program.outputs]
    arrays = (
        f"np.vectorize(bytes.decode, [object])(np.asarray({name}.numpy(), object))"
        if dtype == "string"
        else f"{name}.numpy()"
        for name, dtype in program.outputs
    )
    draft.reading.append(f"outputs = {list_source(arrays)}")
