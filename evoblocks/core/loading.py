"""Take an object from a Python file that the user names on the command line."""

import hashlib
import sys
import types
from collections.abc import Callable
from pathlib import Path
from typing import Any

import cloudpickle

from evoblocks.core.errors import InputError, unknown


def world_in_file(where: str) -> Any:
    """Run FILE.py, and give its NAME: a world, or a class or function that makes one."""
    return object_in_file(
        where, "world", lambda found: callable(found) and not hasattr(found, "act")
    )


def object_in_file(where: str, kind: str, is_maker: Callable[[Any], bool] = lambda _: False) -> Any:
    """Run FILE.py, and give its NAME. If that is a class or `is_maker`, give what it makes."""
    file, _, name = where.rpartition(":")
    if not file or not name:
        raise InputError(f"a {kind} is given as FILE.py:NAME, not {where!r:.60}")
    if not (path := Path(file).resolve()).is_file():
        raise InputError(f"there is no file {file}")
    if str(path.parent) not in sys.path:
        sys.path.append(str(path.parent))
    # It stays importable, as Gymnasium's registry expects. Workers get its contents by value.
    module = types.ModuleType(f"_users_world_{hashlib.sha256(bytes(path)).hexdigest()[:8]}")
    module.__file__, sys.modules[module.__name__] = str(path), module
    cloudpickle.register_pickle_by_value(module)
    try:
        exec(compile(path.read_bytes(), str(path), "exec"), vars(module))
        if name not in vars(module):
            raise InputError(f"{file}: {unknown('name', name, vars(module))}")
        found = vars(module)[name]
        return found() if isinstance(found, type) or is_maker(found) else found
    except InputError:
        raise
    except Exception as error:
        raise InputError(f"{where}: {type(error).__name__}: {error}") from error
