"""A worker process. It reads its orders from standard input, and dies when that closes."""

import importlib
import json
import os
import sys
import threading

import evoblocks
from evoblocks.parallel.wire import Line, Ticket


def _die_with_the_run() -> None:
    os.read(0, 1)
    os._exit(0)


def main() -> None:
    orders = json.loads(sys.stdin.readline())
    threading.Thread(target=_die_with_the_run, daemon=True).start()
    if orders["version"] != evoblocks.__version__:
        sys.exit(f"it has evoblocks {evoblocks.__version__}, not {orders['version']}")
    ticket = Ticket(*orders["ticket"])
    if orders["remote"]:  # call back to the address that ssh came from
        ticket = ticket._replace(host=os.environ["SSH_CLIENT"].split()[0])
    if orders["preload"].startswith("evoblocks."):
        importlib.import_module(orders["preload"])
    Line(ticket, orders["name"]).serve()


if __name__ == "__main__":
    main()
