"""A process that loads matplotlib while a run works, since that takes as long as a short run."""

import io
import json
import os
import sys
from pathlib import Path

from evoblocks.runtime.beside import started_beside


class Painter:
    """It draws once. It ends when its pipe closes, so it never outlives the run."""

    def __init__(self) -> None:
        self._process = started_beside(__name__)

    def painted(self, folder: Path, *arguments: object) -> bool:
        """Save `run_figures(*arguments)`. If it cannot, the caller draws them, and learns why."""
        if self._process.poll() is not None:
            return False
        self._process.communicate(json.dumps([str(folder), *arguments]).encode())
        return self._process.returncode == 0


def _serve() -> None:
    from evoblocks.runtime.figures.canvas import save_figures
    from evoblocks.runtime.figures.run import run_figures

    trial = run_figures("", {}, [{"effort": 0, "best": 0}], [], [])
    trial["fitness"].savefig(io.BytesIO())  # loads the fonts
    folder, *arguments = json.load(sys.stdin)
    save_figures(run_figures(*arguments), Path(folder))
    os._exit(0)  # the run is waiting


if __name__ == "__main__":
    _serve()
