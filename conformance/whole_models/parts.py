"""Cuts parts out of a model."""

from collections.abc import Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace

from opconform.whole_models.network import Network, Step
from opconform.whole_models.trace import Trace

# Any 16 nodes in a row lie within one slice.
SLICE, _STRIDE = 48, 32


@dataclass(frozen=True)
class Part:
    """What it reads from the rest of the model has the reference's values."""

    steps: tuple[Step, ...]
    outputs: tuple[str, ...]
    is_symbolic: bool = False  # whether the model's own inputs keep their open dimensions

    @property
    def positions(self) -> list[int]:
        return [step.at for step in self.steps]


def cut(
    trace: Trace, positions: Iterable[int], *, is_symbolic: bool = False, taps: Sequence[str] = ()
) -> Part:
    """Its outputs are `taps` and what the rest of the model reads, shapes and constants aside."""
    network = trace.network
    steps = network.with_makers(list(positions))
    inside = {step.at for step in steps}
    leaving = [
        name
        for step in steps
        for name in step.gives
        if network.is_tensor(name)
        and (name in network.outputs or any(x.at not in inside for x in network.readers[name]))
    ]
    telling = [name for name in leaving if name not in trace.fixed or name in network.outputs]
    outputs = tuple(dict.fromkeys((*(telling or leaving), *taps)))
    needed, kept = set(outputs), []
    for step in reversed(steps):
        if not needed.isdisjoint(step.gives):
            needed.update(step.reads)
            kept.append(step)
    return Part(tuple(reversed(kept)), outputs, is_symbolic)


def without_side_outputs(part: Part) -> Part:
    """Those that it reads itself. A runtime may not fuse across a value that it must give."""
    read = {name for step in part.steps for name in step.reads}
    return replace(part, outputs=tuple(name for name in part.outputs if name not in read))


def _with_weights(trace: Trace, positions: Iterable[int]) -> list[int]:
    return [step.at for step in trace.network.with_makers(list(positions), trace.unfolded_weights)]


def units(trace: Trace) -> list[Part]:
    """Each working node alone, but a quantised one with what dequantises and quantises for it."""
    network, found, covered = trace.network, [], set[int]()
    for step in (network.steps[at] for at in trace.working):
        if not (step.at in covered or step.definition.dequantises or step.definition.quantises):
            makers = [network.maker.get(name) for name in step.reads]
            before = [maker.at for maker in makers if maker and maker.definition.dequantises]
            found.append([*before, step.at, *(_quantising(network, step) if before else ())])
            covered.update(found[-1])
    found += [[at] for at in trace.working if at not in covered]
    parts = (cut(trace, _with_weights(trace, unit)) for unit in sorted(found, key=max))
    return [without_side_outputs(part) for part in parts if part.steps]


def _quantising(network: Network, step: Step) -> list[int]:
    """The nodes that quantise all of its result, with the activation between, if there is one."""
    readers = [reader for name in step.gives for reader in network.readers[name]]
    if len(readers) == 1 and readers[0].definition.clamps and not step.definition.clamps:
        later = _quantising(network, readers[0])
        return [readers[0].at, *later] if later else []
    is_quantised = all(reader.definition.quantises for reader in readers)
    return [reader.at for reader in readers] if is_quantised else []


def slices(trace: Trace) -> Iterator[list[int]]:
    """Overlapping stretches, short enough that rounding can't grow far within one."""
    working = trace.working
    for start in range(0, max(len(working) - SLICE + _STRIDE, 1), _STRIDE):
        yield _with_weights(trace, working[start : start + SLICE])


def connected_groups(network: Network, positions: Collection[int]) -> list[list[int]]:
    """Nodes are connected if one reads the other's output, or both read one value."""
    groups: list[tuple[set[str], list[int]]] = []
    for at in positions:
        names, members = {*network.steps[at].reads, *network.steps[at].gives}, [at]
        for group in [group for group in groups if not names.isdisjoint(group[0])]:
            groups.remove(group)
            names, members = names | group[0], members + group[1]
        groups.append((names, members))
    return [sorted(members) for _, members in groups]
