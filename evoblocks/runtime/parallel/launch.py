"""Start and stop a worker's process, on this machine or over ssh."""

import contextlib
import json
import os
import shlex
import subprocess
import sys
import tempfile

from evoblocks.core.errors import RunError

# Host key checking is left to the user's own ssh settings. A silent host is dropped in 4 s.
SSH = ["ssh", "-T", "-oBatchMode=yes", "-oServerAliveInterval=1", "-oServerAliveCountMax=3"]
WORKER = [sys.executable, "-P", "-m", "evoblocks.runtime.parallel.worker"]


class Launched:
    """A worker's process. `orders` are what `worker.main` reads."""

    def __init__(self, host: str, orders: dict[str, object]) -> None:
        self.host, self.remote = host, host != "localhost"
        over_ssh = [*SSH, "-oConnectTimeout=15", "--", host, shlex.join(WORKER)]
        command = over_ssh if self.remote else WORKER
        self._output = tempfile.TemporaryFile()
        try:
            self.process = subprocess.Popen(
                command,
                bufsize=0,
                stdin=subprocess.PIPE,
                stdout=self._output,
                stderr=self._output,
                env=os.environ | {"PYTHONPATH": os.pathsep.join(sys.path)},
                start_new_session=True,  # Ctrl-C is for the run alone
            )
        except OSError as error:
            raise RunError(f"cannot start {command[0]}: {error.strerror}") from None
        assert self.process.stdin is not None
        with contextlib.suppress(BrokenPipeError):  # already dead, which the next poll will see
            self.process.stdin.write(json.dumps(orders | {"remote": self.remote}).encode() + b"\n")

    def stop(self) -> RunError:
        """End the process. The result tells what it said last, in case it had ended by itself."""
        self.process.kill()
        self.process.communicate()
        with self._output:
            self._output.seek(0)
            lines = self._output.read().decode(errors="replace").strip().splitlines()
        words = lines[-1] if lines else f"exit status {self.process.returncode}"
        return RunError(f"the worker on {self.host} ended: {words}")
