"""Let Ctrl-C and SIGTERM stop work at once, but never in the middle of saving it."""

import contextlib
import signal
import threading
from collections.abc import Iterator
from typing import Any, Self


class Interrupts:
    """Within this context, a signal is held back until it is `allowed` or the context ends."""

    def __init__(self) -> None:
        self._asked = self._allowed = False
        self._handlers: dict[int, Any] = {}

    def __enter__(self) -> Self:
        if threading.current_thread() is threading.main_thread():
            for number in (signal.SIGINT, signal.SIGTERM):
                self._handlers[number] = signal.signal(number, self._handle)
        return self

    def __exit__(self, *error: object) -> None:
        for number, handler in self._handlers.items():
            signal.signal(number, handler)
        if self._asked and error[0] is None:
            raise KeyboardInterrupt

    def _handle(self, number: int, frame: object) -> None:
        self._asked = True
        if self._allowed:
            self._allowed = False
            raise KeyboardInterrupt

    @contextlib.contextmanager
    def allowed(self) -> Iterator[None]:
        try:
            self._allowed = True
            if self._asked:
                raise KeyboardInterrupt
            yield
        except Exception:
            if self._asked:  # numba can turn the interrupt into a SystemError
                raise KeyboardInterrupt from None
            raise
        finally:
            self._allowed = False
