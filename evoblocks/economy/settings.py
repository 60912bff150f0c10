"""The terms of an economy and of its curriculum."""

from dataclasses import dataclass
from typing import ClassVar

from evoblocks.core.errors import InputError
from evoblocks.core.settings import UNLIMITED, RunSettings, idle_unless, option

FIXED_TERMS = (
    "epsilon rule_tax parent_share parent_fee rich_multiple root_rate root_fills_gaps "
    "staggered_births"
)


@dataclass(frozen=True, kw_only=True)
class EconomySettings(RunSettings):
    BUDGETS: ClassVar[tuple[str, ...]] = ("max_seconds", "max_instances")

    max_instances: int = option(UNLIMITED, "stop after this many training instances", 1)
    epsilon: float = option(0.03, "how far a newborn's bid tops the best bid", 1e-9)
    rule_tax: float = option(1e-4, "tax for each rule at each auction")
    parent_share: float = option(0.25, "share of its profit that an agent pays its parent", 0, 1)
    parent_fee: float = option(1e-4, "paid to the parent after every instance")
    rich_multiple: float = option(10.0, "an agent with this many times W creates children", 1)
    root_rate: float = option(0.02, "share of instances in which Root creates an agent", 0, 1)
    root_fills_gaps: bool = option(False, "Root also creates an agent whenever nobody bids")
    staggered_births: bool = option(True, "the rich create in 1 auction of n, not in every one")
    fresh_share: float = option(0.2, "share of drafted children that are new, not mutated", 0, 1)
    redraws: int = option(30, "tries at a child that acts here, and in a new way", 0, 1000)
    audit_share: float = option(0.2, "the most of the work that goes to audits", 0.001, 0.9)
    max_agents: int = option(512, "births wait while this many agents live", 2, 100_000)
    max_centre: int = option(10, "the largest centre c of the curriculum", 1, 1500)
    window: int = option(100, "instances of size c that decide whether c moves", 1, 100_000)
    raise_above: float = option(0.75, "c rises when more than this share is solved", 0, 1)
    lower_below: float = option(0.25, "c falls when less than this share is solved", 0, 1)

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.lower_below > self.raise_above:
            raise InputError("lower_below must not exceed raise_above")


@dataclass(frozen=True, kw_only=True)
class ExchangeSettings(EconomySettings):
    """For the Python episode loop."""

    bids: str = option(
        "both",
        "fixed for life, as in Hayek4; learned from takings; or an economy of each kind",
        choices=("both", "fixed", "learned"),
    )
    clone_share: float = option(0.2, "share of children that copy the parent, at a new bid", 0, 1)
    replay_share: float = option(0.1, "share of instances that a champion failed", 0, 1)
    skip_disturbed: bool = option(True, "instances in which a newborn won do not move c")

    def idle(self) -> dict[str, str]:
        return idle_unless((self.bids != "learned", FIXED_TERMS, "bids fixed or both"))
