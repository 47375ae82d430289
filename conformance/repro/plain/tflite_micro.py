"""The writer for TFLite Micro."""

from opconform.repro.plain.draft import Draft
from opconform.repro.plain.literals import list_source
from opconform.repro.plain.tflite import define_model


def tflite_micro(draft: Draft) -> None:
    draft.imports.append("from tflite_micro import runtime")
    inputs, arena = define_model(draft), int(draft.options["arena"])
    draft.loading.append(
        f"interpreter = runtime.Interpreter.from_bytes(model, arena_size={arena} * 2**20)"
    )
    draft.calls += [
        *(["interpreter.reset()"] if draft.later else []),
        f"for position, values in enumerate({list_source(inputs)}):",
        "    interpreter.set_input(values, position)",
        "interpreter.invoke()",
    ]
    count = len(draft.program.outputs)
    draft.reading.append(
        f"outputs = [np.asarray(interpreter.get_output(position)) for position in range({count})]"
    )
