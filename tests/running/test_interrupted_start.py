import subprocess
import sys

import pytest

# Sends Ctrl-C to itself from within its first fork.
PROGRAM = """
import os, signal, sys
from opconform.cli import main

host, forks = os.getpid(), []

def interrupt():
    if os.getpid() == host and not forks:
        forks.append(1)
        os.killpg(0, signal.SIGINT)

os.register_at_fork(**{sys.argv[1]: interrupt})
sys.exit(main(["run", "ops", "-b", "onnxruntime", "--jobs", sys.argv[2]]))
"""


@pytest.mark.parametrize("jobs", ["1", "2"])
@pytest.mark.parametrize("moment", ["before", "after_in_parent"])
def test_ctrl_c_during_the_first_fork_ends_the_run(moment, jobs, tmp_path):
    ended = subprocess.run(
        [sys.executable, "-c", PROGRAM, moment, jobs],
        cwd=tmp_path,
        capture_output=True,
        text=True,
        timeout=120,
        start_new_session=True,
    )
    assert (ended.returncode, ended.stderr) == (130, "opconform: interrupted\n")
