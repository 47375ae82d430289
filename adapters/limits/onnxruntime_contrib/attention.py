"""What ONNX Runtime says that it lacks of its own attention."""

from opconform.adapters.limits import Excuse, Refusal

REFUSALS: tuple[Refusal, ...] = ()
EXCUSES: tuple[Excuse, ...] = ()
