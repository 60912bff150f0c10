"""What plain `pickle` gets wrong about users' functions."""

import copyreg
import pkgutil
import random
from typing import Any

import cloudpickle

_GLOBAL_RANDOM = "random:_inst"


class HoldsFunctions:
    """Pickles whole, though it holds lambdas or functions that only a script defines."""

    def __reduce__(self) -> tuple[object, ...]:
        return _rebuild, (type(self), cloudpickle.dumps(self.__getstate__()))


def _rebuild(cls: type, state: bytes) -> object:
    instance: object = object.__new__(cls)
    vars(instance).update(cloudpickle.loads(state))
    return instance


def _reduce_generator(generator: random.Random) -> Any:
    """`random.randrange` is a method of the global generator, and pickle would copy that.

    A worker's seed would never reach the copy, so the global generator travels by name.
    """
    if generator is pkgutil.resolve_name(_GLOBAL_RANDOM):
        return pkgutil.resolve_name, (_GLOBAL_RANDOM,)
    return generator.__reduce__()


copyreg.pickle(random.Random, _reduce_generator)
