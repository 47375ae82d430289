"""Runs git so that it never asks a question, and acts only on the repository that it is given."""

import contextlib
import os
import signal
import subprocess
from pathlib import Path

# Git sets these for its hooks, and they would point our commands at the user's repository.
_OTHER_REPOSITORY = (
    "GIT_ALTERNATE_OBJECT_DIRECTORIES",
    "GIT_COMMON_DIR",
    "GIT_DIR",
    "GIT_GRAFT_FILE",
    "GIT_INDEX_FILE",
    "GIT_NAMESPACE",
    "GIT_OBJECT_DIRECTORY",
    "GIT_QUARANTINE_PATH",
    "GIT_SHALLOW_FILE",
    "GIT_WORK_TREE",
)
_NO_QUESTIONS = {
    "GCM_INTERACTIVE": "never",
    "GIT_ASKPASS": "",
    "GIT_TERMINAL_PROMPT": "0",
    "SSH_ASKPASS_REQUIRE": "never",
}
# Git's own variables, which the user may set otherwise.
_GIVE_UP_WHEN_STALLED = {"GIT_HTTP_LOW_SPEED_LIMIT": "1", "GIT_HTTP_LOW_SPEED_TIME": "120"}


class GitFailed(Exception):
    """Holds what git wrote to standard error."""


def run_git(folder: Path, *words: str) -> str:
    """Its output. Raises FileNotFoundError where git is not installed."""
    inherited = {name: text for name, text in os.environ.items() if name not in _OTHER_REPOSITORY}
    with subprocess.Popen(
        ["git", "-C", folder, *words],
        stdin=subprocess.DEVNULL,
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
        env=_GIVE_UP_WHEN_STALLED | inherited | _NO_QUESTIONS,
        start_new_session=True,  # leaves ssh no terminal to ask on
    ) as git:
        try:
            output, errors = git.communicate()
        except BaseException:
            # Ctrl-C doesn't reach another session.
            with contextlib.suppress(ProcessLookupError):
                os.killpg(git.pid, signal.SIGKILL)
            git.wait()
            raise
    if git.returncode:
        raise GitFailed(os.fsdecode(errors).strip() or f"git ended with status {git.returncode}")
    return os.fsdecode(output)
