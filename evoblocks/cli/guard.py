"""What all commands share: one-line errors, exit statuses, and a word while kernels compile."""

import argparse
import gc
import os
import signal
import sys
from collections.abc import Callable
from typing import Any, NoReturn

from evoblocks.core.errors import InputError, RunError

REACHED, MISSED, BAD_INPUT, INTERRUPTED = 0, 1, 2, 130


class Parser(argparse.ArgumentParser):
    def __init__(self, *arguments: Any, **options: Any) -> None:
        options["allow_abbrev"] = False
        super().__init__(*arguments, **options)

    def error(self, message: str) -> NoReturn:
        raise InputError(f"{message} (see --help)")


def say(message: str) -> None:
    print(message, file=sys.stderr, flush=True)


def printable(text: str) -> str:
    """Names come from users' files, and must not be able to drive the terminal."""
    if text.replace("\n", "").isprintable():
        return text
    return "".join(c if c.isprintable() or c == "\n" else repr(c)[1:-1] for c in text)


def guarded(command: Callable[[], int]) -> int:
    before = signal.signal(signal.SIGTERM, signal.default_int_handler)
    try:
        status = command()
        sys.stdout.flush()
        return status
    except (InputError, RunError) as error:
        say(f"evoblocks: {printable(' '.join(str(error).splitlines()))}")
        return BAD_INPUT if isinstance(error, InputError) else MISSED
    except KeyboardInterrupt:
        say("evoblocks: interrupted")
        return INTERRUPTED
    except OSError as error:  # mostly standard output: a full disk, or `evoblocks show ... | head`
        if not isinstance(error, BrokenPipeError):
            say(f"evoblocks: {printable(str(error))}")
        sys.stdout = open(os.devnull, "w")  # or Python would try to flush it again at exit
        return MISSED
    finally:
        signal.signal(signal.SIGTERM, before)


def exit_with(main: Callable[[], int]) -> NoReturn:
    """Run a command as the whole process. Collecting garbage took a quarter of a short one."""
    gc.set_threshold(50_000)
    status = main()
    gc.freeze()
    sys.exit(status)


def when_compiling(action: Callable[[], object]) -> None:
    """Call `action` once, if a kernel is not in the cache."""
    from numba.core import event

    class OnFirstCompile(event.Listener):
        done = False

        def on_start(self, happening: event.Event) -> None:
            if not self.done:
                self.done = True
                action()

        def on_end(self, happening: event.Event) -> None:
            pass

    event.register("numba:compile", OnFirstCompile())


def announce_compiling(even_if_piped: bool = True) -> None:
    if even_if_piped or sys.stderr.isatty():
        message = "Compiling kernels. This happens once, and takes up to half a minute."
        when_compiling(lambda: say(message))


def add_worker_flags(parser: argparse._ActionsContainer) -> None:
    parser.add_argument(
        "--workers", type=int, metavar="W", help="the most processes to use (default: one a core)"
    )
    parser.add_argument("--hosts", metavar="FILE", help="SCOOP host file: start workers over ssh")
