"""A Python runner's side of the protocol."""

from __future__ import annotations

import sys
import traceback
from collections.abc import Callable, Iterator
from functools import cache
from types import ModuleType
from typing import IO, Any

from . import protocol
from .protocol import (
    PREFIX,
    VERSION,
    BadOutputs,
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
    return raised_in in (sys.modules[type(runner).__module__].__file__, protocol.__file__)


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


def _answer(runner: Any, request: Request, number: int) -> bytes:
    header: dict[str, Any] = {"type": "result", "id": number}
    try:
        return _packed(header, runner.run(request))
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
        return pack({**header, "status": "ok", **about}, tensors=reply.outputs)
    except (AttributeError, TypeError, ValueError) as error:
        raise BadOutputs(f"what it gave is not tensors: {described(error)}") from error


def serve(load: Callable[[], ModuleType], requests: IO[bytes], replies: IO[bytes]) -> None:
    def send(frame: bytes) -> None:
        replies.write(frame)
        replies.flush()

    runner = None
    for header, payload, tensors in _frames(requests):
        if header["type"] == "start":
            try:
                runner = load().Runner(header["options"])
            except Exception as error:
                traceback.print_exc()
                cause = str(error) if isinstance(error, Unsupported) else described(error)
                send(pack({"type": "refused", "message": cause}))
                return
            about = {"version": str(runner.version), "device": getattr(runner, "device", "")}
            if hasattr(runner, "runtime"):
                about["runtime"] = runner.runtime
            send(pack({"type": "ready", "protocol": VERSION, **about}))
        else:
            request = Request(
                form=header["form"],
                payload=payload,
                meta=header["meta"],
                inputs=tensors,
                outputs=[(each["name"], each["dtype"]) for each in header["outputs"]],
                warming_up=cache(lambda: send(pack({"type": "warming"}))),  # once a request
            )
            send(_answer(runner, request, header["id"]))
