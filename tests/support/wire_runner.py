"""A runner written from docs/runner-protocol.md alone, which commits the fault that argv names.

It needs only the standard library. Its one operator is Identity, which hands the bytes back.
"""

import json
import os
import struct
import sys
import time

MAGIC = b"\x89OPCONF\n"
FAULT = sys.argv[1]
stdin, stdout = sys.stdin.buffer, sys.stdout.buffer


def framed(header, body=b""):
    text = header if isinstance(header, bytes) else json.dumps(header).encode()
    return MAGIC + struct.pack("<IQ", len(text), len(body)) + text + body


def send(data):
    stdout.write(data)
    stdout.flush()


def not_json(word):
    raise ValueError(f"{word} is not JSON")


def receive_header():
    prefix = stdin.read(20)
    if not prefix:
        sys.exit(0)
    assert prefix[:8] == MAGIC
    header_length, body_length = struct.unpack("<IQ", prefix[8:])
    return json.loads(stdin.read(header_length), parse_constant=not_json), body_length


def log(header, body=b""):
    if "log" in options:
        with open(options["log"], "a") as file:
            print(json.dumps({**header, "body": body.hex()}), file=file)


def hang():
    time.sleep(600)


def flood(data):
    while True:
        send(data)


def start():
    ready = {"type": "ready", "protocol": 1, "version": "7.1", "device": "wire"}
    if "form" in options:
        ready["form"] = options["form"]
    if "can_keep" in options:
        ready["can_keep"] = json.loads(options["can_keep"])
    match FAULT:
        case "silent-start":
            hang()
        case "usage":
            sys.exit("usage: runner [options]")
        case "refused":
            send(framed({"type": "refused", "message": "no NPU here"}))
        case "protocol-2":
            send(framed({**ready, "protocol": 2}))
        case "terminal":
            send(framed(ready).replace(b"\n", b"\r\n"))
        case "slow-start":
            send(framed({"type": "warming"}))
            time.sleep(1.5)
    send(framed(ready))
    if FAULT == "never-reads":
        hang()


def answer(request, body):
    result = {"type": "result", "id": request["id"]}
    if FAULT == "raises":
        return framed({**result, "status": "error", "message": "out of order"})
    if request["form"] != "case" or request["meta"]["op"] != "Identity":
        return framed({**result, "status": "unsupported", "message": "only Identity"})
    x, body = request["tensors"][0], body[request["payload_bytes"] :]
    result = {**result, "status": "ok", "tensors": [x]}
    good = framed(result, body)
    wrong = {
        "garbage": b"\x00\xff" * 50,
        "half": good[: len(good) // 2],
        "wrong-id": framed({**result, "id": 99}, body),
        "wrong-type": framed({**result, "type": "ready"}, body),
        "wrong-status": framed({**result, "status": "pass"}, body),
        "wrong-route": framed({**result, "route": "fast"}, body),
        "huge-header": MAGIC + struct.pack("<IQ", 2**32 - 1, 0),
        "huge-body": MAGIC + struct.pack("<IQ", 2, 2**64 - 1) + b"{}",
        "not-json": framed(b"{'type': 'result'}"),
        "not-an-object": framed(b"[]"),
        "long-body": framed(result, body + b"\0"),
        "short-body": framed(result, body[:-1]),
        "huge-shape": framed({**result, "tensors": [{**x, "shape": [2**62, 2**62]}]}, body),
        "negative-shape": framed({**result, "tensors": [{**x, "shape": [-1]}]}, body),
        "no-bytes": framed({**result, "tensors": [{"dtype": "float32", "shape": []}]}),
        "unknown-dtype": framed({**result, "tensors": [{**x, "dtype": "float"}]}, body),
        "no-outputs": framed({**result, "tensors": []}),
        "zeros": framed(result, bytes(len(body))),
        "chatty": b"driver: loaded\n\x89OPC" + good + b"driver: done\n",
        "native": framed({**result, "route": "native", "device": "npu"}, body),
    }
    match FAULT:
        case "half-then-exit" | "garbage-then-exit":
            send(wrong[FAULT.partition("-")[0]])
            sys.exit(3)
        case "flood":
            flood(b"y\n" * 1000)
        case "warms-forever":
            flood(framed({"type": "warming"}) * 100)
        case "warms-twice":
            send(framed({"type": "warming"}) * 2)
            time.sleep(1.5)
        case "closes-stdout":
            os.close(1)
            hang()
        case "trickle":
            for at in range(len(good)):
                send(good[at : at + 1])
                time.sleep(0.0005)
            return b""
    return wrong.get(FAULT, good)


header, _ = receive_header()
options = header["options"]
log(header)
start()
kept = None
while True:
    header, length = receive_header()
    if FAULT == "answers-early" and length > 1 << 20:
        send(framed({"type": "result", "id": header["id"], "status": "skip", "message": "big"}))
        stdin.read(length)
        continue
    body = stdin.read(length)
    log(header, body)
    if header["type"] == "feed":
        header = {**kept, **header}
    else:
        kept = header if header.get("keep") else None
    send(answer(header, body))
