"""SCOOP's host file: on each line a host, then its number of workers.

SCOOP's own reader is not used, as it takes a comment for a host or for a number of workers.
"""

import os
import re
import socket
from pathlib import Path

from evoblocks.core.errors import InputError
from evoblocks.core.text import Word, read_text

MAX_WORKERS = 1000
# The number may be written as for MPI, with further options that mean nothing here.
_COUNT = re.compile(r"[\s=/]*(?:[A-Za-z_-]+\s*=\s*)?(\S+)(?:\s+[\w-]+=\S+)*\s*")


class EveryCore(str):
    """A host whose number is 0: it gets a worker for each of its cores."""


def cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def read_hosts(path: str | Path) -> list[str]:
    """A host name for each worker. This machine is "localhost" by any of its names."""
    own = socket.gethostname().lower()
    here = ("localhost", "127.0.0.1", "::1", own, own.partition(".")[0])
    hosts: list[str] = []
    for number, text in enumerate(read_text(path).splitlines(), 1):
        line = Word(text.partition("#")[0].rstrip(), str(path), number, 1)
        if (host := next(line.words(re.compile(r"\S[^\s=/]*")), None)) is None:
            continue
        if not re.fullmatch(r"(\w|::)[\w.@:%-]*", host.text, re.ASCII):
            raise host.error(f"{host.text[:40]!r} is not a host name; write one host to a line")
        count = _count(line, host.column - 1 + len(host.text))
        name = "localhost" if host.text.lower() in here else host.text
        hosts += [name] * count or [EveryCore(name)]
        if len(hosts) > MAX_WORKERS:
            raise host.error(f"over the limit of {MAX_WORKERS} workers")
    if not hosts:
        raise InputError(f"{path}: the file names no host")
    return hosts


def _count(line: Word, start: int) -> int:
    if start == len(line.text):
        return 1
    if len(line.text) > 1000 or not (found := _COUNT.fullmatch(line.text, start)):
        rest = line._replace(column=start + 2)
        raise rest.error("a line holds one host and its number of workers")
    count = line._replace(text=found[1], column=found.start(1) + 1)
    return count.whole_number("the number of workers", 0, MAX_WORKERS)
