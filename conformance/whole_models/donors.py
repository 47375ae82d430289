"""The backends that give the values of nodes which the reference can't compute."""

from collections.abc import Collection, Sequence

from opconform.adapters import ONNX_LOWERING
from opconform.backend import Backend
from opconform.model.dtypes import Array
from opconform.model.errors import UsageError
from opconform.running.open_backends import OpenBackends
from opconform.running.settings import Settings
from opconform.whole_models.network import Network, Step
from opconform.whole_models.programs import ValueOf, onnx_program


class NotGiven(Exception):
    """The backend couldn't run the node either."""


class Donors:
    """Each is started when it is first needed. The first is the one that the user chose."""

    def __init__(self, network: Network, backends: Sequence[Backend], settings: Settings) -> None:
        self._network = network
        self._settings = settings
        self._backends = {backend.label: backend for backend in backends}
        self._opened: dict[str, OpenBackends] = {}
        self.labels = list(self._backends)

    def outputs_of(
        self, step: Step, label: str, value_of: ValueOf, fixed: Collection[str]
    ) -> dict[str, Array]:
        if label not in self._opened:
            self._opened[label] = OpenBackends([self._backends[label]], self._settings)
        opened, network = self._opened[label], self._network
        if opened.lowerings([label]) != {ONNX_LOWERING}:
            if label == self.labels[0]:
                raise UsageError(f"values can't come from {label}, since it doesn't take ONNX")
            raise NotGiven("it doesn't take ONNX")
        outputs = {name: network.dtype_only(name) for name in step.gives if network.is_tensor(name)}
        program = onnx_program(network, network.with_makers([step.at]), outputs, value_of, fixed)
        answer = opened.answer_to(program, label, step.title)
        if answer.status or len(answer.outputs) != len(outputs):
            raise NotGiven(answer.message)
        return dict(zip(outputs, answer.outputs, strict=True))

    def close(self) -> None:
        for opened in self._opened.values():
            opened.close()
