"""How a call travels to a worker, and its result or its error back."""

import traceback
from typing import Any

import cloudpickle  # unlike pickle, it carries what a script or a notebook defines


class WorkerTraceback(Exception):
    """Stands as the cause of an error from a worker, and shows where it happened."""


def wrap(function: bytes, argument: Any) -> bytes:
    """The `function` is pickled already: it may hold a large world, and serves a whole map."""
    return cloudpickle.dumps((function, argument))


def perform(call: bytes) -> bytes:
    try:
        function, argument = cloudpickle.loads(call)
        return cloudpickle.dumps((cloudpickle.loads(function)(argument), None))
    except BaseException as error:
        trace = traceback.format_exc()
        try:
            reply = cloudpickle.dumps((error, trace))
            cloudpickle.loads(reply)
        except Exception:  # not every exception survives the trip
            reply = cloudpickle.dumps((RuntimeError(repr(error)), trace))
        return reply


def unwrap(reply: bytes) -> Any:
    result, trace = cloudpickle.loads(reply)
    if trace is not None:
        raise result from WorkerTraceback("\n" + trace)
    return result
