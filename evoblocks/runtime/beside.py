"""Start one of our modules in a process beside a command, to use a core that would be idle."""

import os
import subprocess
import sys


def started_beside(module: str) -> "subprocess.Popen[bytes]":
    """Its errors are not shown, so the command must be able to do without it."""
    return subprocess.Popen(
        [sys.executable, "-P", "-m", module],
        stdin=subprocess.PIPE,
        stderr=subprocess.DEVNULL,
        env=os.environ | {"PYTHONPATH": os.pathsep.join(sys.path)},
        start_new_session=True,  # Ctrl-C is for the run
    )
