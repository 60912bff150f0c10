"""A worker process. It reads its orders from standard input, and dies when that closes."""

import gc
import importlib
import itertools
import json
import math
import os
import select
import sys
import threading
from typing import TYPE_CHECKING

from evoblocks.core.version import VERSION
from evoblocks.runtime.parallel.hosts import cores
from evoblocks.runtime.parallel.wire import PULSE_LINE, Line, Pulse, Ticket

if TYPE_CHECKING:
    from evoblocks.core.deadline import Stopwatch

PULSE_SECONDS = 0.5


def _pulse(line: Line, watches: list["Stopwatch"]) -> None:
    for beat in itertools.count():
        line.report(Pulse(beat, any(watch.compiling for watch in watches), cores()))
        if select.select([0], [], [], PULSE_SECONDS)[0]:
            os._exit(0)


def main() -> None:
    orders = json.loads(sys.stdin.readline())
    if orders["version"] != VERSION:
        sys.exit(f"it has evoblocks {VERSION}, not {orders['version']}")
    ticket = Ticket(*orders["ticket"])
    if orders["remote"]:  # call back to the address that ssh came from
        ticket = ticket._replace(host=os.environ["SSH_CLIENT"].split()[0])
    watches: list[Stopwatch] = []
    line = Line(ticket, PULSE_LINE.format(orders["name"]))
    threading.Thread(target=_pulse, args=(line, watches), daemon=True).start()
    from evoblocks.core.deadline import within  # slow, as it loads numba: the pulse comes first

    if orders["preload"].startswith("evoblocks."):
        importlib.import_module(orders["preload"])
    gc.set_threshold(50_000)  # as in a command: numba leaves much to go through
    with within(math.inf) as watch:
        watches.append(watch)
        Line(ticket, orders["name"]).serve()


if __name__ == "__main__":
    main()
