"""The parameters of `python -m evoblocks.tr_gp --domain FILE --train FOLDER`."""

import os
from collections.abc import Mapping
from dataclasses import dataclass
from typing import ClassVar, Self

from evoblocks.core.errors import InputError
from evoblocks.core.settings import (
    UNLIMITED,
    Implied,
    RunSettings,
    idle_unless,
    names_of,
    normal_keys,
    option,
)
from evoblocks.economy.settings import ExchangeSettings

PATHS = ("domain", "train")


@dataclass(frozen=True, kw_only=True)
class DomainSettings(ExchangeSettings):
    """The economy's terms count only with `selection = "auction"`."""

    BUDGETS = ("max_seconds", "generations", "max_instances")
    IMPLIED: ClassVar[Implied] = {
        ("selection", "auction"): {
            "root_fills_gaps": True,
            "epsilon": 0.1,
            "root_rate": 0.1,
            "fresh_share": 0.6,
            "rich_multiple": 3.0,
            "replay_share": 0.3,
            "max_centre": 1000,
            "window": 20,
            "max_agents": 64,
            "audit_share": 0.3,
        }
    }

    domain: str = option("", "a PDDL domain to learn a policy for")
    train: str = option("", "domain: the folder of its training problems")
    held_out: float = option(0.1, "domain: share of those kept back, only to report on", 0, 0.9)
    max_seconds: float = option(180.0, "stop after this long")
    selection: str = option("lexicase", "who breeds", choices=("lexicase", "auction"))
    population: int = option(100, "parents in a generation", 2, 10_000)
    cases: int = option(32, "the most problems that a generation is graded on", 8, 1000)
    generations: int = option(UNLIMITED, "stop after this many generations", 1)
    polish: int = option(30, "generations spent on shorter plans once all problems are solved")

    @property
    def search(self) -> str:
        auction = self.selection == "auction"
        return (
            "planning.learning.auction:DomainAuction"
            if auction
            else "planning.learning.learning:DomainLearning"
        )

    def idle(self) -> dict[str, str]:
        auction, terms = (
            self.selection == "auction",
            names_of(ExchangeSettings) - names_of(RunSettings),
        )
        return super().idle() | idle_unless(
            (auction, " ".join(terms), "selection auction"),
            (not auction, "population cases generations polish", "generations, not the auction"),
        )

    @classmethod
    def from_values(cls, given: Mapping[str, object]) -> Self:
        """Paths are made absolute, so that the run can be resumed from anywhere."""
        values = normal_keys(given)
        for key in PATHS:
            if (path := values.get(key)) and isinstance(path, str | os.PathLike):
                values[key] = os.path.abspath(path)
        return super().from_values(values)

    def __post_init__(self) -> None:
        super().__post_init__()
        if not self.domain or not self.train:
            raise InputError("give both domain, a PDDL file, and train, a folder of its problems")
