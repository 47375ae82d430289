"""A repository's address as the user typed it, and as it may be shown."""

import os
import re
from dataclasses import dataclass, field
from urllib.parse import unquote

from opconform.importers.names import shown
from opconform.model.errors import UsageError

# The two forms that git takes: scheme://login@host/path?query, and ssh's login@host:path.
_URL = re.compile(r"([^/@]+://)(?:([^/]*)@)?([^@?#]*)([?#][^@]*)?")
_SSH = re.compile(r"(?:[^/:@]+@)?[^/:@]+:[^@]*")


@dataclass(frozen=True)
class Repository:
    address: str = field(repr=False)  # for git alone
    name: str  # without credentials
    is_local: bool = False
    secrets: tuple[str, ...] = field(default=(), repr=False)

    def without_secrets(self, text: str) -> str:
        """For git's messages, which repeat parts of the address."""
        for secret in sorted({*self.secrets, *map(unquote, self.secrets)} - {""}, key=len)[::-1]:
            text = re.sub(rf"(?<![^\W_]){re.escape(secret)}(?![^\W_])", "***", text)
        return text


def repository_at(address: str) -> Repository:
    """`address` is a URL or a path. No message repeats it, since it may hold a password."""
    if not address.strip() or address.startswith("-"):
        raise UsageError("--from takes a repository's URL or path, which can't start with '-'")
    if os.path.exists(folder := os.path.expanduser(address)) or not re.match("[^/]*[:@]", address):
        folder = os.path.realpath(folder)
        return Repository(folder, shown(folder), is_local=True)
    address = address.strip()
    if address.startswith("file://"):
        return Repository(address, shown(address), is_local=True)
    if url := _URL.fullmatch(address):
        scheme, login, place, query = url.groups("")
        user, _, password = login.partition(":")
        # Over HTTP a token may stand in the user's place. Git may cut one at any of these marks.
        private = f"{'' if 'ssh' in scheme else user}:{password}{query}"
        secrets = tuple(re.split("[:@?#&]", private))
        return Repository(address, shown(scheme + place), secrets=secrets)
    if _SSH.fullmatch(address):
        return Repository(address, shown(address))
    raise UsageError(
        "--from is not of the form https://USER:PASSWORD@HOST/PATH or USER@HOST:PATH; "
        "write a '/' in a password as %2F, and an '@' in a path as %40"
    )
