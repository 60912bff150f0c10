"""The settings of `python -m evoblocks.tr_gp --domain FILE --train FOLDER`."""

import os
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from evoblocks.core.errors import InputError
from evoblocks.core.settings import UNLIMITED, RunSettings, option, parsed_option, with_default
from evoblocks.core.start import StartText, start_option
from evoblocks.economy.settings import AuctionSettings


def _path(name: str, value: Any) -> str | None:
    """It is made absolute, so that the run can be resumed from anywhere."""
    if not isinstance(value, str | os.PathLike):
        raise InputError(f"{name} must be a path, not {value!r:.40}")
    return os.path.abspath(value) if value else None


@dataclass(frozen=True, kw_only=True)
class DomainSettings(RunSettings):
    """What both searches for a domain's policy have."""

    domain: str = parsed_option(_path, "the PDDL domain to learn a policy for", "FILE")
    train: str = parsed_option(_path, "the folder of its training problems", "FOLDER")
    held_out: float = option(0.1, "share of those problems that is kept back for the exam", 0, 0.9)
    selection: str = option(
        "lexicase", "breed policies, or let rules bid", choices=("lexicase", "auction")
    )
    max_seconds: float = with_default(RunSettings, "max_seconds", 180.0)

    def __post_init__(self) -> None:
        super().__post_init__()
        if not self.domain or not self.train:
            raise InputError("give both domain, a PDDL file, and train, a folder of its problems")


@dataclass(frozen=True, kw_only=True)
class DomainLearningSettings(DomainSettings):
    JOB = "selection lexicase"
    # The files may move between sittings. Their contents are compared instead.
    BUDGETS = ("max_seconds", "generations", "domain", "train")
    search = "planning.learning.evolution:DomainLearning"

    population: int = option(100, "parents in a generation", 2, 10_000)
    cases: int = option(32, "the most problems that a generation is graded on", 8, 1000)
    generations: int = option(UNLIMITED, "stop after this many generations", 1)
    polish: int = option(30, "generations spent on cheaper plans once all problems are solved")
    start_from: StartText | None = start_option()


@dataclass(frozen=True, kw_only=True)
class DomainAuctionSettings(AuctionSettings, DomainSettings):
    JOB = "selection auction"
    BUDGETS = ("max_seconds", "max_instances", "domain", "train")
    search = "planning.learning.auction:DomainAuction"

    selection: str = with_default(DomainSettings, "selection", "auction")
    max_seconds: float = with_default(DomainSettings, "max_seconds", 180.0)
    root_fills_gaps: bool = with_default(AuctionSettings, "root_fills_gaps", True)
    epsilon: float = with_default(AuctionSettings, "epsilon", 0.1)
    root_rate: float = with_default(AuctionSettings, "root_rate", 0.1)
    fresh_share: float = with_default(AuctionSettings, "fresh_share", 0.6)
    rich_multiple: float = with_default(AuctionSettings, "rich_multiple", 3.0)
    replay_share: float = with_default(AuctionSettings, "replay_share", 0.3)
    max_centre: int = with_default(AuctionSettings, "max_centre", 1000)
    window: int = with_default(AuctionSettings, "window", 20)
    max_agents: int = with_default(AuctionSettings, "max_agents", 64)
    audit_share: float = with_default(AuctionSettings, "audit_share", 0.3)


KINDS = (DomainLearningSettings, DomainAuctionSettings)


def kind_for(values: Mapping[str, Any]) -> type[RunSettings]:
    """The settings of the search that these values ask for."""
    asked = DomainSettings.unchecked({"selection": values.get("selection", "lexicase")})
    return DomainAuctionSettings if asked.selection == "auction" else DomainLearningSettings
