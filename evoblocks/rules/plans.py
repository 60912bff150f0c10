"""A plan for a PDDL problem, and the budget of a search for one."""

import math
import numbers
from typing import NamedTuple

from evoblocks.core.errors import InputError

SEARCH_SECONDS, SEARCH_MEGABYTES, MOST_MEGABYTES = 60.0, 2000, 64_000


class SearchBudget(NamedTuple):
    seconds: float = SEARCH_SECONDS
    megabytes: int = SEARCH_MEGABYTES


class Plan(NamedTuple):
    """Actions that the domain has accepted. `str()` gives them as a plan's usual file."""

    actions: list[str]
    cost: float | None = None  # if the domain has costs
    policy_failure: str | None = None  # why a search was needed, if it was

    def __str__(self) -> str:
        cost, kind = (len(self.actions), "unit") if self.cost is None else (self.cost, "general")
        return "\n".join([*self.actions, f"; cost = {cost:.15g} ({kind} cost)"])


def search_budget(
    search: bool, max_seconds: float | None, max_memory: int | None
) -> SearchBudget | None:
    """The budget that these options ask for, if they ask for a search. Raises InputError."""
    limits = {"max-seconds": (max_seconds, math.inf), "max-memory": (max_memory, MOST_MEGABYTES)}
    for name, (value, most) in limits.items():
        if value is not None and not search:
            raise InputError(f"{name} would do nothing without search")
        if value is not None and not (isinstance(value, numbers.Real) and 0 < value <= most):
            bound = f" and at most {most:,}" if most < math.inf else ""
            raise InputError(f"{name} must be a number above 0{bound}, not {value!r:.40}")
    seconds, megabytes = max_seconds or SEARCH_SECONDS, max_memory or SEARCH_MEGABYTES
    return SearchBudget(float(seconds), math.ceil(megabytes)) if search else None
