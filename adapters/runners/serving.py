"""A Python runner's side of the protocol."""

from __future__ import annotations

import sys
import traceback
from collections.abc import Callable, Iterator
from functools import cache, partial
from types import ModuleType
from typing import IO, Any, cast

from . import protocol
from .protocol import (
    PREFIX,
    VERSION,
    BadOutputs,
    Loaded,
    Raised,
    Reply,
    Request,
    Skip,
    Tensor,
    Unsupported,
    described,
    pack,
    unpack,
)


def _frames(stream: IO[bytes]) -> Iterator[tuple[dict[str, Any], bytes, list[Tensor]]]:
    while len(prefix := stream.read(PREFIX.size)) == PREFIX.size:
        _, text_length, body_length = PREFIX.unpack(prefix)
        yield unpack(stream.read(text_length), stream.read(body_length))


def _is_runners_slip(runner: Any, error: BaseException) -> bool:
    """Whether it is a slip in the runner's own lines, such as looking up an absent output."""
    if not isinstance(error, (AttributeError, KeyError, NameError, TypeError)):
        return False
    raised_in = traceback.extract_tb(error.__traceback__)[-1].filename
    return raised_in in (sys.modules[type(runner).__module__].__file__, protocol.__file__, __file__)


def _error(runner: Any, error: BaseException) -> dict[str, str]:
    if isinstance(error, Raised):
        return {"message": str(error)}
    if isinstance(error, BadOutputs):
        return {"message": str(error), "origin": "outputs"}
    if getattr(runner, "marks_runtime_calls", False):
        traceback.print_exc()
        return {"message": described(error), "origin": "opconform"}
    origin = "runner" if _is_runners_slip(runner, error) else "runtime"
    return {"message": described(error), "origin": origin}


class _Programs:
    """Runs them, and holds the one that the host asked to keep."""

    def __init__(self, runner: Any) -> None:
        self._runner = runner
        # Beside `run`, a method called `load` is the runner's own business.
        self.can_keep = hasattr(runner, "load") and not hasattr(runner, "run")
        self._kept: Loaded | None = None
        self._is_watched = getattr(runner, "shares_memory", False)
        self._given: list[_Watched] = []  # the outputs of the kept program so far

    def run(self, request: Request, keep: bool) -> Reply:
        self._given, self._kept = [], None  # first, since a device may have room for only one
        if not self.can_keep:
            return self._watch(lambda _: cast(Reply, self._runner.run(request)), request.inputs)
        loaded: Loaded = self._runner.load(request)
        if keep:
            self._kept = loaded
        return self._watch(loaded, request.inputs)

    def feed(self, inputs: list[Tensor]) -> Reply:
        if self._kept is None:
            raise Skip("the program was not loaded, so it can't be fed again")
        return self._watch(self._kept, inputs)

    def _watch(self, run: Loaded, inputs: list[Tensor]) -> Reply:
        """Notices if the runtime writes to memory that is its caller's."""
        if not self._is_watched:
            return run(inputs)
        watched = [_Watched(f"its input {tensor.name}", tensor) for tensor in inputs] + self._given
        reply = run(inputs)
        reply.overwrote = next((each.title for each in watched if each.has_changed()), "")
        if self._kept:
            self._given += [_Watched("an output of an earlier run", y) for y in reply.outputs]
        return reply


class _Watched:
    def __init__(self, title: str, tensor: Tensor) -> None:
        self.title, self._tensor = title, tensor
        self._before = self._content()

    def _content(self) -> object:
        array = self._tensor.array
        return array.shape, array.tolist() if array.dtype == object else array.tobytes()

    def has_changed(self) -> bool:
        return self._content() != self._before


def _answer(runner: Any, work: Callable[[], Reply], number: int) -> bytes:
    header: dict[str, Any] = {"type": "result", "id": number}
    try:
        return _packed(header, work())
    except Unsupported as error:
        header.update(status="unsupported", message=str(error))
    except Skip as error:
        header.update(status="skip", message=str(error))
    except SystemExit:
        raise
    except BaseException as error:  # Rust's panics are not Exceptions
        header.update(status="error", **_error(runner, error))
    return pack(header)


def _packed(header: dict[str, Any], reply: Reply) -> bytes:
    try:
        about = {"device": reply.device, "route": reply.route, "note": getattr(reply, "note", "")}
        about |= {key: x for key in ("overwrote", "no_kernel") if (x := getattr(reply, key, ""))}
        return pack({**header, "status": "ok", **about}, tensors=reply.outputs)
    except (AttributeError, TypeError, ValueError) as error:
        raise BadOutputs(f"what it gave is not tensors: {described(error)}") from error


def _ready(runner: Any, can_keep: bool) -> bytes:
    header = {"type": "ready", "protocol": VERSION, "version": str(runner.version)}
    header["device"] = getattr(runner, "device", "")
    if hasattr(runner, "runtime"):
        header["runtime"] = runner.runtime
    if getattr(runner, "precision", ""):
        header["precision"] = runner.precision
    return pack({**header, "can_keep": True} if can_keep else header)


def serve(load: Callable[[], ModuleType], requests: IO[bytes], replies: IO[bytes]) -> None:
    def send(frame: bytes) -> None:
        replies.write(frame)
        replies.flush()

    @cache  # once for each answer
    def warming_up() -> None:
        send(pack({"type": "warming"}))

    for header, payload, tensors in _frames(requests):
        warming_up.cache_clear()
        if header["type"] == "start":
            try:
                runner = load().Runner(header["options"])
            except Exception as error:
                traceback.print_exc()
                cause = str(error) if isinstance(error, Unsupported) else described(error)
                send(pack({"type": "refused", "message": cause}))
                return
            programs = _Programs(runner)
            send(_ready(runner, programs.can_keep))
        elif header["type"] == "feed":
            send(_answer(runner, partial(programs.feed, tensors), header["id"]))
        else:
            outputs = [(each["name"], each["dtype"]) for each in header["outputs"]]
            request = Request(header["form"], payload, header["meta"], tensors, outputs, warming_up)
            work = partial(programs.run, request, header.get("keep", False))
            send(_answer(runner, work, header["id"]))
