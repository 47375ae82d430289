"""One module for each project's test API, and one for each table of operators."""

from opconform.importers.dialect import Dialect
from opconform.importers.dialects import (
    armnn,
    boost_compute,
    executorch,
    onnxruntime,
    tensorflow_net,
    tim_vx,
)
from opconform.model.errors import UsageError, did_you_mean

DIALECTS: dict[str, Dialect] = {
    "armnn": armnn.DIALECT,
    "boost-compute": boost_compute.DIALECT,
    "executorch": executorch.DIALECT,
    "onnxruntime": onnxruntime.DIALECT,
    "tensorflow-net": tensorflow_net.DIALECT,
    "tim-vx": tim_vx.DIALECT,
}


def dialect_named(name: str) -> Dialect:
    if name not in DIALECTS:
        hint = did_you_mean(name, DIALECTS) or f"; there are {', '.join(DIALECTS)}"
        raise UsageError(f"unknown dialect {name!r}{hint}")
    return DIALECTS[name]
