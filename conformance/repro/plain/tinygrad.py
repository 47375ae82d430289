"""The writer for tinygrad."""

from opconform.adapters.backends.tinygrad import ENVIRONMENT
from opconform.model.dtypes import name_of
from opconform.repro.plain.draft import Draft, block
from opconform.repro.plain.onnx_model import define_model

_FEED = """
    def on_device(values):
        # Flat at first, since tinygrad would make a constant of a NumPy scalar.
        return Tensor(values.reshape(-1)).realize().reshape(values.shape)
"""
_FEED_WITH_BFLOAT16 = """
    def on_device(values):
        flat = Tensor(values.tobytes(), dtype=values.dtype.name)
        return flat.realize().reshape(values.shape)
"""
_READ = """
    def read(value):
        return value.numpy() if isinstance(value, Tensor) else np.array(value)
"""
_READ_WITH_BFLOAT16 = """
    def read(value):
        if value.dtype != dtypes.bfloat16:
            return value.numpy()
        # numpy() would widen it.
        return value.contiguous().realize().bitcast(dtypes.uint16).numpy().view(ml_dtypes.bfloat16)
"""


def tinygrad(draft: Draft) -> None:
    draft.environment |= ENVIRONMENT | {"DEV": draft.options["device"]}
    dtypes = [name_of(values.dtype) for _, values in draft.program.inputs]
    has_bfloat16 = "bfloat16" in dtypes + [dtype for _, dtype in draft.program.outputs]
    draft.imports += [
        "from tinygrad import Tensor" + (", dtypes" if has_bfloat16 else ""),
        "from tinygrad.nn.onnx import OnnxRunner",
    ]
    define_model(draft)
    for helper in (_FEED_WITH_BFLOAT16, _READ_WITH_BFLOAT16) if has_bfloat16 else (_FEED, _READ):
        draft.setup += [block(helper), ""]
    draft.loading.append('runner = OnnxRunner(Tensor(model.SerializeToString(), device="PYTHON"))')
    draft.calls += [
        "values = runner({name: on_device(values) for name, values in feeds.items()})",
        # It is lazy, so reading is what compiles and runs.
        "outputs = [read(value) for value in values.values()]",
    ]
