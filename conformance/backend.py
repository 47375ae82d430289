"""Reads a backend as users type it: NAME[:key=value,...], or FILE.py in place of NAME."""

import os
import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING

from opconform.adapters import ONNX_LOWERING, Adapter, Option
from opconform.adapters.limits import Limits
from opconform.adapters.registry import adapter_names, find_adapter, installed_version
from opconform.model.errors import UsageError, did_you_mean

if TYPE_CHECKING:
    from opconform.profiles.statements import Profile

REFERENCE = "reference"
EVERY_INSTALLED = "all"
KERNELS = "kernels"  # `FILE.py` is short for `kernels:file=FILE.py`

COMMON_OPTIONS: dict[str, Option] = {
    "label": Option("its column name and baseline key", in_label=False),
    "python": Option("its runner's interpreter", in_label=False),
    "precision": Option("what it computes float32 in", choices=("float16", "bfloat16", "tf32")),
    "profile": Option("a file that states what its device takes; the rest is unsupported"),
    "opset": Option("the opset of the ONNX models that it is given"),
    "jobs": Option("how many workers may share it", in_label=False),
    "reset": Option("a shell command that revives its device", in_label=False),
    "unsupported": Option("a regular expression for errors that mean unsupported", in_label=False),
}
# An adapter from before these were common may have its own of the same name, which then holds.
_YIELDING = ("profile", "opset")

_SETTING = re.compile(r'\s*([^=,\s]+)\s*=\s*(?:"((?:[^"]|"")*)"\s*|([^,"][^,]*|))(?:,|$)')


@dataclass(frozen=True)
class Backend:
    text: str  # as typed
    name: str
    label: str
    given: Mapping[str, str]
    options: Mapping[str, str]  # with defaults
    profile: "Profile | None" = None
    opset: int | None = None

    @property
    def adapter(self) -> Adapter:
        adapter = find_adapter(self.name)
        if adapter is None:
            raise UsageError(f"unknown backend {self.name!r}")
        return adapter

    @property
    def runner_options(self) -> dict[str, str]:
        common = _common_options(self.adapter)
        own = {key: value for key, value in self.options.items() if key not in common}
        return dict(self.adapter.runner_options(own))

    @property
    def limits(self) -> Limits:
        """Its runtime's own, and those that its profile declares."""
        own = Limits() if self.name == REFERENCE else self.adapter.limits
        if self.profile is None:
            return own
        from opconform.profiles.exclusions import exclusions_of

        return replace(own, exclusions=tuple(exclusions_of(self.profile)))

    def lowering(self, form: str = "") -> str:
        """`form` is the one that was settled with the runner, if any."""
        lowering = "" if self.name == REFERENCE else self.adapter.lowering
        options = {**self.options, "form": form} if form else self.options
        name = lowering if isinstance(lowering, str) else lowering(options)
        if self.opset and name != ONNX_LOWERING:
            raise UsageError(f"{self.label} isn't given ONNX models, so it takes no opset=")
        return name

    @property
    def narrowing(self) -> dict[str, str]:
        return {"float32": self.options["precision"]} if "precision" in self.options else {}

    def worker_limit(self, jobs: int) -> int:
        # A device that needs resetting is one device.
        default = 1 if "reset" in self.options else jobs
        return min(jobs, int(self.options.get("jobs", default)))


def _common_options(adapter: Adapter | None) -> list[str]:
    own = adapter.options if adapter else {}
    return [key for key in COMMON_OPTIONS if not (key in _YIELDING and key in own)]


def _is_file(path: str) -> bool:
    return os.path.isfile(os.path.expanduser(path))


def _kernels_file(text: str) -> str | None:
    """The path that the text starts with, which may hold colons and commas of its own."""
    if text.partition(":")[0].strip() in (REFERENCE, *adapter_names()):
        return None
    paths = [text[: end.end()] for end in re.finditer(r"\.py(?=\s*(:|$))", text)]
    found = next((path for path in paths if _is_file(path.strip())), None)
    return found or next((path for path in paths if "=" not in path), None)


def _settings(text: str, rest: str) -> dict[str, re.Match[str]]:
    settings: dict[str, re.Match[str]] = {}
    while rest.strip():
        match = _SETTING.match(rest)
        if match is None:
            raise UsageError(
                f"backend {text!r}: expected key=value at {rest!r}; "
                "a value that holds a comma needs double quotes"
            )
        if settings.setdefault(match[1], match) is not match:
            raise UsageError(f"backend {text!r} sets {match[1]} twice")
        rest = rest[match.end() :]
    return settings


def _option(name: str, key: str, known: Mapping[str, Option]) -> Option:
    option = known.get(key) or ("." in key and known.get(f"{key.partition('.')[0]}.*"))
    if not option:
        hint = did_you_mean(key, known) or f"; it takes {', '.join(known)}"
        raise UsageError(f"backend {name} has no option {key!r}{hint}")
    return option


def _checked(name: str, key: str, value: str, option: Option) -> str:
    if option.choices:
        for choice in option.choices:
            if choice.casefold() == value.casefold():
                return choice
        raise UsageError(f"{name}: {key} is {value!r}, not one of {', '.join(option.choices)}")
    if not value:
        raise UsageError(f"{name}: {key} needs a value")
    if key in ("jobs", "threads") and not (value.isdecimal() and int(value) > 0):
        raise UsageError(f"{name}: {key} is {value!r}, not a positive whole number")
    if key == "unsupported":
        try:
            re.compile(value)
        except re.error as error:
            raise UsageError(f"{name}: {key} is not a regular expression: {error}") from error
    return value


def parse_backend(text: str) -> Backend:
    file = _kernels_file(text) if ".py" in text else None
    name = KERNELS if file else text.partition(":")[0].strip()
    adapter = None if name == REFERENCE else find_adapter(name)
    if adapter is None and name != REFERENCE:
        hint = did_you_mean(name, [REFERENCE, *adapter_names()]) or "; see `opconform backends`"
        hint = "; a file of kernels has a name that ends in .py" if os.sep in name else hint
        hint = "; write it as NAME:key=value,key=value" if "=" in name else hint
        raise UsageError(f"unknown backend {name!r}{hint}")
    known = {**COMMON_OPTIONS, **(adapter.options if adapter else {})}
    settings = _settings(text, text.removeprefix(file or "").partition(":")[2])
    if file and "file" in settings:
        raise UsageError(f"backend {text!r} sets file twice")
    given, shown = {"file": file.strip()} if file else {}, []
    for key, match in settings.items():
        option = _option(name, key, known)
        value = match[3].strip() if match[2] is None else match[2].replace('""', '"')
        given[key] = _checked(name, key, value, option)
        # A declared option says for itself whether it is a path: `/GPU:0` is none.
        looks_like_path = key not in known and value.startswith(("/", "./", "../", "~"))
        if option is COMMON_OPTIONS["profile"]:
            shown.append(f"{key}={os.path.basename(value)}")
        elif option.in_label and not looks_like_path:
            shown.append(match[0].strip().removesuffix(","))
    for key, option in known.items():
        if option.required and key not in given:
            raise UsageError(f"backend {name} needs {key}= ({option.help})")
    title = name
    if name == KERNELS:
        if not _is_file(given["file"]):
            raise UsageError(f"there is no file of kernels at {given['file']}")
        title = os.path.basename(given["file"])
    defaults = {key: each.default for key, each in known.items() if each.default is not None}
    label = given.get("label") or (f"{title}:{','.join(shown)}" if shown else title)
    options = {**defaults, **(adapter.defaults if adapter else {}), **given}
    common = {key: options[key] for key in _common_options(adapter) if key in options}
    backend = Backend(text, name, label, given, options)
    backend = _with_profile(backend, common["profile"]) if "profile" in common else backend
    return _with_opset(backend, common["opset"]) if "opset" in common else backend


def _with_profile(backend: Backend, path: str) -> Backend:
    from opconform.profiles.reader import read_profile

    return replace(backend, profile=read_profile(path))


def _with_opset(backend: Backend, text: str) -> Backend:
    from opconform.definitions.schemas import latest_opsets

    latest = latest_opsets()[""]
    if text not in map(str, range(1, latest + 1)):
        known = f"one of the installed onnx's, 1 to {latest}"
        raise UsageError(f"{backend.name}: opset is {text!r}, not {known}")
    backend = replace(backend, opset=int(text))
    if backend.name == REFERENCE or "form" in backend.given or "form" not in backend.options:
        backend.lowering()  # otherwise only its runner can tell
    return backend


def installed_backends() -> list[str]:
    """Those that can start without being given an option."""
    adapters = filter(None, map(find_adapter, adapter_names()))
    return [REFERENCE] + [
        adapter.name
        for adapter in adapters
        if not any(option.required for option in adapter.options.values())
        and installed_version(adapter) is not None
    ]


def parse_backends(texts: Iterable[str]) -> list[Backend]:
    texts = list(texts)
    backends = [parse_backend(text) for text in texts if text != EVERY_INSTALLED]
    labels = [backend.label for backend in backends]
    for label in labels:
        if labels.count(label) > 1:
            raise UsageError(f"two backends have the label {label!r}; tell them apart with label=")
    if EVERY_INSTALLED in texts:
        backends[:0] = [parse_backend(name) for name in installed_backends() if name not in labels]
    if not backends:
        raise UsageError("no backend was given")
    return backends
