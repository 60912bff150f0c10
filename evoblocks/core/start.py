"""The setting `start_from`: a program of the user's, from which a search begins."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any, TypedDict

from evoblocks.core.errors import InputError
from evoblocks.core.settings import Need, parsed_option
from evoblocks.core.text import read_text


class StartText(TypedDict):
    """Settings hold the program itself, so a run resumes even if its file has changed or gone."""

    file: str  # what errors call it
    text: str


def start_text(name: str, given: Any) -> StartText:
    """From a program, its file, a run's folder, or what a run has stored."""
    if isinstance(given, Mapping) and all(
        isinstance(given.get(key), str) for key in StartText.__annotations__
    ):
        return StartText(file=given["file"], text=given["text"])
    if hasattr(given, "lines"):
        return StartText(file=name, text=str(given))
    if not isinstance(given, str | Path) or not str(given):
        raise InputError(f"{name} is a program, its file or a run's folder, not {given!r:.40}")
    path = Path(given, "best.tr") if Path(given).is_dir() else Path(given)
    return StartText(file=str(path), text=read_text(path))


def start_option(needs: Need | None = None) -> Any:
    meaning = "begin from this program or run; the result is never worse"
    return parsed_option(start_text, meaning, "PROGRAM", needs)
