"""The parameters of `python -m evoblocks.tr_gp --domain FILE --train FOLDER`."""

import os
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Self

from evoblocks.core.errors import InputError
from evoblocks.core.settings import UNLIMITED, RunSettings, names_of, normal_keys, option
from evoblocks.search.settings import TeleoSettings

PATHS = ("domain", "train")


@dataclass(frozen=True, kw_only=True)
class DomainSettings(RunSettings):
    BUDGETS = ("max_seconds", "generations")
    search = "domains.learning:DomainLearning"

    domain: str = option("", "a PDDL domain to learn a policy for")
    train: str = option("", "domain: the folder of its training problems")
    held_out: float = option(0.1, "domain: share of those kept back, only to report on", 0, 0.9)
    max_seconds: float = option(180.0, "stop after this long")
    selection: str = option("lexicase", "who breeds")
    population: int = option(100, "parents in a generation", 2, 10_000)
    cases: int = option(32, "the most problems that a generation is graded on", 8, 1000)
    generations: int = option(UNLIMITED, "stop after this many generations", 1)
    polish: int = option(30, "generations spent on shorter plans once all problems are solved")

    @classmethod
    def make(cls, **given: object) -> Self:
        return cls.from_values(given)

    @classmethod
    def from_values(cls, given: Mapping[str, object]) -> Self:
        """Paths are made absolute, so that the run can be resumed from anywhere."""
        values = normal_keys(given)
        if strays := sorted(values.keys() & (names_of(TeleoSettings) - names_of(cls))):
            raise InputError(f"{strays[0]} would do nothing here: it is not for a domain")
        for key in PATHS:
            if (path := values.get(key)) and isinstance(path, str | os.PathLike):
                values[key] = os.path.abspath(path)
        return super().from_values(values)

    def __post_init__(self) -> None:
        super().__post_init__()
        if not self.domain or not self.train:
            raise InputError("give both domain, a PDDL file, and train, a folder of its problems")
        if self.selection.strip().lower() != "lexicase":
            raise InputError(
                f"selection {self.selection:.20} is not available for a domain: only lexicase is"
            )
