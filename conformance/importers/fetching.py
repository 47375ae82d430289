"""Downloads a dialect's tests at one commit, and keeps them in the cache."""

import hashlib
import os
import re
import shutil
import tempfile
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from filelock import FileLock, Timeout

from opconform.importers.dialect import Dialect
from opconform.importers.git import GitFailed, run_git
from opconform.importers.names import shown
from opconform.importers.repository import Repository, repository_at
from opconform.model.errors import UsageError
from opconform.suites.cache import cache_folder

_FULL_HASH = re.compile(r"[0-9a-f]{40}")
_SHORT_HASH = re.compile(r"[0-9a-f]{7,39}")
# One name, and nothing that git would read as an option, a pattern or a place to store it.
_REVISION = re.compile(r"\w[^\s:*?\[\\^~]*")
_CHECKSUM_FILE = ".opconform-checksum"
# The user's settings stay, for proxies and credentials, but nothing fetched may start a program.
_SETTINGS = (
    "core.fsmonitor=false",
    f"core.hooksPath={os.devnull}",
    "core.sparseCheckout=true",
    "core.sparseCheckoutCone=false",
    "core.symlinks=false",
    "credential.interactive=false",
    "fetch.recurseSubmodules=false",
    "gc.auto=0",
    "maintenance.auto=false",
    "protocol.version=2",  # the first in which any commit may be asked for
    "submodule.recurse=false",
)
# Files keep their committed bytes. Without a filter, Git LFS downloads nothing.
_ATTRIBUTES = "* -filter -ident -text -working-tree-encoding\n"


@dataclass(frozen=True)
class Fetched:
    folder: Path
    url: str
    commit: str


def fetch_tests(
    dialect: Dialect, address: str | None, revision: str | None, tell: Callable[[str], None]
) -> Fetched:
    """The dialect's pin stands in for an address or a revision that is None."""
    repository = repository_at(dialect.pin.repository if address is None else address)
    revision = _checked(revision, dialect)
    place = hashlib.sha256(repr((repository.name, dialect.pin.paths)).encode()).hexdigest()[:12]
    home = cache_folder() / "sources" / f"{dialect.project.replace(' ', '-').lower()}-{place}"
    what = f"the tests of {dialect.project} at {shown(revision)} from {repository.name}"

    def from_cache() -> Fetched | None:
        # A branch or a tag may have moved.
        if not _FULL_HASH.fullmatch(revision) or not _is_whole(home / revision):
            return None
        tell(f"Using {what}, downloaded earlier to {shown(home / revision)}")
        return Fetched(home / revision, repository.name, revision)

    if fetched := from_cache():
        return fetched
    if not shutil.which("git"):
        raise UsageError("downloading tests needs git; install it, or give a checkout as PATH")
    lock = _locked(home, tell)
    try:
        if fetched := from_cache():
            return fetched
        tell(f"Downloading {what} (licence: {dialect.license}) to {shown(home)}")
        commit = _store(home, dialect, repository, revision)
    except GitFailed as error:
        said = repository.without_secrets(str(error))
        lines = [f"could not download {what}. Git said:"]
        lines += [f"  {shown(line)}" for line in said.splitlines() if line.strip()]
        raise UsageError("\n".join([*lines, _advice(address, revision, dialect)])) from None
    finally:
        lock.release()
    return Fetched(home / commit, repository.name, commit)


def _checked(revision: str | None, dialect: Dialect) -> str:
    pinned = dialect.pin.commit
    if revision is None or (_SHORT_HASH.fullmatch(revision) and pinned.startswith(revision)):
        return pinned
    if not _REVISION.fullmatch(revision):
        raise UsageError(f"--commit takes a full hash, a tag or a branch, not '{shown(revision)}'")
    return revision.lower() if _FULL_HASH.fullmatch(revision.lower()) else revision


def _advice(address: str | None, revision: str, dialect: Dialect) -> str:
    if _SHORT_HASH.fullmatch(revision):
        return "Git can't download a commit by a shortened hash; give all 40 digits."
    if address is None:
        return "You can name another repository with --from, or give a checkout as PATH."
    if revision == dialect.pin.commit:
        return "If that repository lacks the pinned commit, choose one: --commit HEAD, or a tag."
    return "Check --from and --commit. Git may not ask for a password, so store any that it needs."


def _locked(home: Path, tell: Callable[[str], None]) -> FileLock:
    lock = FileLock(home / "lock")
    try:
        home.mkdir(parents=True, exist_ok=True)
        lock.acquire(blocking=False)
    except Timeout:
        tell(f"Waiting for another import, which is downloading to {shown(home)}")
        lock.acquire()
    except OSError as error:
        raise UsageError(
            f"{shown(home)}: {error.strerror}; set OPCONFORM_CACHE to a folder that can be written"
        ) from None
    return lock


def _store(home: Path, dialect: Dialect, repository: Repository, revision: str) -> str:
    """Gives the commit. Its folder in `home` appears whole or not at all."""
    for abandoned in home.glob("*.partial"):
        shutil.rmtree(abandoned, ignore_errors=True)
    with tempfile.TemporaryDirectory(".partial", dir=home, ignore_cleanup_errors=True) as scratch:
        tree = Path(scratch, "tree")
        commit = _download(tree, dialect, repository, revision)
        homes = [tree / folder for folder in dialect.folders]
        if not any(any(home.rglob(pattern)) for home in homes for pattern in dialect.files):
            raise UsageError(
                f"{repository.name} has no {' or '.join(dialect.files)} in "
                f"{' or '.join(dialect.folders)} at {shown(revision)}"
            )
        # It is no use from here on, and may hold the address.
        (tree / ".git").rename(Path(scratch, "git"))
        (tree / _CHECKSUM_FILE).write_bytes(_checksum(tree))
        if not _is_whole(folder := home / commit):  # else another import may be reading it
            if folder.exists():
                folder.rename(Path(scratch, "damaged"))
            tree.rename(folder)
    return commit


def _download(tree: Path, dialect: Dialect, repository: Repository, revision: str) -> str:
    settings = [*_SETTINGS, f"remote.opconform.url={repository.address}"]
    if repository.is_local:
        # By default a repository hands over all of a commit's files.
        settings.append("remote.opconform.uploadpack=git -c uploadpack.allowFilter upload-pack")

    def git(*words: str) -> str:
        return run_git(tree, *(word for setting in settings for word in ("-c", setting)), *words)

    tree.mkdir()
    git("init", "--quiet", "--template=", "--object-format=sha1")
    info = tree / ".git/info"
    info.mkdir(exist_ok=True)
    (info / "attributes").write_text(_ATTRIBUTES)
    (info / "sparse-checkout").write_text("\n".join(["/LICENSE*", *dialect.pin.paths, ""]))
    git("fetch", "--quiet", "--depth=1", "--filter=blob:none", "--no-tags", "opconform", revision)
    commit = git("rev-parse", "--verify", "FETCH_HEAD^{commit}").strip()
    # This downloads the files. `git checkout` would succeed even if some were missing.
    git("read-tree", "-m", "-u", commit)
    return commit


def _checksum(folder: Path) -> bytes:
    total = hashlib.sha256()
    for path in sorted(folder.rglob("*")):
        if path.is_file() and path != folder / _CHECKSUM_FILE:
            total.update(bytes(path.relative_to(folder)))
            total.update(hashlib.sha256(path.read_bytes()).digest())
    return total.hexdigest().encode()


def _is_whole(folder: Path) -> bool:
    """Files that were edited or cleaned away must not be credited to the commit."""
    try:
        return (folder / _CHECKSUM_FILE).read_bytes() == _checksum(folder)
    except OSError:
        return False
