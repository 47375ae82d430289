"""Maps and sets, with strings or integers for keys. They are walked in the keys' order."""

from dataclasses import dataclass, field, replace

from opconform.importers.evaluator.arguments import integer, items
from opconform.importers.evaluator.containers import size
from opconform.importers.evaluator.objects import Call, as_type
from opconform.importers.evaluator.values import ANY, Braces, Host, Type, Unknown, Value, Vec, known
from opconform.importers.limits import Unreadable


def _key(value: Value) -> str | int:
    return value if isinstance(value, str) else integer(value)


@dataclass(eq=False)
class _Map(Host):
    held: Type | None  # None in a set
    stored: dict[str | int, Value] = field(default_factory=dict)
    doubt: Unknown | None = None

    @property
    def entries(self) -> dict[str | int, Value]:
        known(self.doubt)
        return self.stored

    def spoil(self, doubt: Unknown) -> None:
        self.doubt = doubt

    def copy(self) -> "_Map":
        return replace(self, stored=dict(self.stored))

    def elements(self) -> list[Value]:
        keys = sorted(self.entries)
        return [Vec(ANY, [key, self.stored[key]]) if self.held else key for key in keys]

    def element(self, indices: list[Value]) -> Value:
        return self.entries.get(_key(indices[0]), Unknown("adds to a map by indexing it"))

    def on_at(self, call: Call, key: Value) -> Value:
        return self.entries[_key(key)]

    def on_count(self, call: Call, key: Value) -> Value:
        return size(_key(key) in self.entries)

    def on_size(self, call: Call) -> Value:
        return size(len(self.entries))

    def on_empty(self, call: Call) -> bool:
        return not self.entries

    def on_emplace(self, call: Call, key: Value, *value: Value) -> None:
        call.machine.budget.allocate(1)
        held = call.machine.convert(value[0], self.held) if self.held else None
        self.entries.setdefault(_key(key), held)

    def on_insert(self, call: Call, entry: Value) -> None:
        self.on_emplace(call, *(items(entry) if self.held else [entry]))


def _make(call: Call, *entries: Value) -> Value:
    made = _Map(as_type(call.template[1]) if call.name == "map" else None)
    if len(entries) == 1 and isinstance(entries[0], _Map):
        return entries[0].copy()
    if len(entries) == 1 and isinstance(entries[0], Braces) and not made.held:
        entries = tuple(entries[0].items)
    try:
        for entry in entries:
            made.on_insert(call, entry)
    except Unreadable as error:
        made.spoil(Unknown(str(error)))
    return made


MAPS: dict[str, Value] = {
    f"{prefix}{name}": Type(name, make=_make)
    for prefix in ("", "unordered_")
    for name in ("map", "set")
}
