"""A Python runner's side of the protocol."""

from __future__ import annotations

import traceback
from collections.abc import Callable, Iterator
from functools import cache
from types import ModuleType
from typing import IO, Any

from .protocol import PREFIX, VERSION, Request, Skip, Tensor, Unsupported, pack, unpack


def _frames(stream: IO[bytes]) -> Iterator[tuple[dict[str, Any], bytes, list[Tensor]]]:
    while len(prefix := stream.read(PREFIX.size)) == PREFIX.size:
        _, text_length, body_length = PREFIX.unpack(prefix)
        yield unpack(stream.read(text_length), stream.read(body_length))


def _described(error: BaseException) -> str:
    return f"{type(error).__name__}: {error}".strip()


def _answer(runner: Any, request: Request, number: int) -> bytes:
    header: dict[str, Any] = {"type": "result", "id": number}
    try:
        reply = runner.run(request)
        header.update(status="ok", device=reply.device, route=reply.route)
        return pack(header, tensors=reply.outputs)
    except Unsupported as error:
        header.update(status="unsupported", message=str(error))
    except Skip as error:
        header.update(status="skip", message=str(error))
    except SystemExit:
        raise
    except BaseException as error:  # Rust's panics are not Exceptions
        header.update(status="error", message=_described(error))
    return pack(header)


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
                cause = str(error) if isinstance(error, Unsupported) else _described(error)
                send(pack({"type": "refused", "message": cause}))
                return
            about = {"version": str(runner.version), "device": getattr(runner, "device", "")}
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
