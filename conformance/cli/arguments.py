"""Arguments that several commands share."""

import argparse
import math
import re
from collections.abc import Callable
from typing import Any

from opconform.suites.selection import DEFAULT_SUITES, SUITES, Filter


def positive_integer(text: str) -> int:
    if not text.isdecimal() or int(text) < 1:
        raise argparse.ArgumentTypeError(f"{text!r} is not a positive whole number")
    return int(text)


def seconds(text: str) -> float:
    value = float(text.removesuffix("s"))
    if not 0 < value < math.inf:
        raise argparse.ArgumentTypeError(f"{text!r} is not a positive number of seconds")
    return value


def memory_size(text: str) -> int:
    match = re.fullmatch(r"(\d+(?:\.\d+)?) ?([KMGT])(?:i?B)?", text, re.IGNORECASE)
    if match is None or float(match[1]) == 0:
        raise argparse.ArgumentTypeError(f"{text!r} is not a size such as 512M or 2G")
    return int(float(match[1]) * 2 ** (10 + 10 * "KMGT".index(match[2].upper())))


def _shard(text: str) -> tuple[int, int]:
    match = re.fullmatch(r"(\d+)/(\d+)", text)
    if match is None or not 1 <= int(match[1]) <= int(match[2]):
        raise argparse.ArgumentTypeError(f"{text!r} is not I/N, with I from 1 to N")
    return int(match[1]), int(match[2])


def add_selection(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "targets",
        nargs="*",
        metavar="SUITE|PATH",
        help=f"{', '.join(SUITES)}, or specs of your own (default: {' '.join(DEFAULT_SUITES)})",
    )
    group = parser.add_argument_group("selecting cases")
    repeatable: dict[str, Any] = {"action": "append", "default": []}
    group.add_argument("--op", help="only this operator; repeatable", **repeatable)
    group.add_argument("--dtype", help="only cases with such a tensor; repeatable", **repeatable)
    group.add_argument("--tag", help="only cases with this tag; repeatable", **repeatable)
    group.add_argument(
        "-k",
        metavar="TEXT",
        help="only ids that hold this text, or fit an expression such as 'conv and not int8'; "
        "repeatable",
        **repeatable,
    )
    group.add_argument(
        "--exclude", metavar="TEXT", help="leave out what -k would take; repeatable", **repeatable
    )
    group.add_argument("--seed", type=int, default=0, help="other values for `generated`")
    group.add_argument("--shard", type=_shard, metavar="I/N", help="only part I of N, by case id")


def add_strict(add: Callable[..., object]) -> None:
    add("--strict", action="store_true", help="judge written goldens where ONNX is silent, too")


def filter_from(args: argparse.Namespace) -> Filter:
    return Filter(
        ops=args.op,
        dtypes=args.dtype,
        tags=args.tag,
        keyword=args.k,
        exclude=args.exclude,
        seed=args.seed,
        shard=args.shard,
    )
