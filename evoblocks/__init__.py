"""Evolve programs that people can read and check. The public names are in docs/api.md."""

import importlib
from typing import TYPE_CHECKING, Any

from evoblocks.core.version import VERSION

__version__ = VERSION

if TYPE_CHECKING:
    from evoblocks.api import *  # noqa: F403


def __getattr__(name: str) -> Any:
    # numba takes half a second to import, which `--help` should not wait for.
    if name == "__all__" or not name.startswith("_"):
        api = importlib.import_module("evoblocks.api")
        if name == "__all__" or name in api.__all__:
            return getattr(api, name)
    raise AttributeError(f"module 'evoblocks' has no attribute {name!r}")


def __dir__() -> list[str]:
    return [*__getattr__("__all__"), "__version__"]
