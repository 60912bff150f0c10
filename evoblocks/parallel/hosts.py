"""SCOOP's host file: on each line a host, then its number of workers."""

import re
from pathlib import Path

from evoblocks.core.errors import InputError
from evoblocks.core.text import Word, read_text

MAX_WORKERS = 1000


def read_hosts(path: str | Path) -> list[str]:
    """A host name for each worker."""
    hosts: list[str] = []
    for number, text in enumerate(read_text(path).splitlines(), 1):
        words = list(Word(text.partition("#")[0], str(path), number, 1).words(re.compile(r"\S+")))
        if not words:
            continue
        host, *rest = words
        if not re.fullmatch(r"\w[\w.@:-]*", host.text, re.ASCII):
            raise host.error(f"{host.text[:40]!r} is not a host name; write one host to a line")
        if len(rest) > 1:
            raise rest[1].error("a line holds one host and its number of workers")
        count = rest[0].whole_number("the number of workers", 1, MAX_WORKERS) if rest else 1
        hosts += ["localhost" if host.text.lower() == "localhost" else host.text] * count
        if len(hosts) > MAX_WORKERS:
            raise host.error(f"over the limit of {MAX_WORKERS} workers")
    if not hosts:
        raise InputError(f"{path}: the file names no host")
    return hosts
