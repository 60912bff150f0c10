"""The terms of an economy and of its curriculum.

W is the capital with which a newborn agent is endowed. The centre c is the size around which the
curriculum draws instances.
"""

import dataclasses
from collections.abc import Mapping
from dataclasses import dataclass
from typing import ClassVar

from evoblocks.core.errors import InputError
from evoblocks.core.settings import UNLIMITED, Need, RunSettings, option

FIXED = Need(lambda settings: settings.bids != "learned", "bids fixed or both")
BID_KINDS = ("fixed", "learned", "both")


def bids_option(default: str) -> str:
    meaning = "bids are fixed for life as in Hayek4, or learned from takings, or an economy of each"
    return option(default, meaning, choices=BID_KINDS)


@dataclass(frozen=True, kw_only=True)
class MarketSettings(RunSettings):
    """What every economy has."""

    bids: str = bids_option("fixed")
    max_agents: int = option(512, "the most agents that may live at once", 2, 100_000)
    epsilon: float = option(0.03, "how far a newborn's bid tops the best bid", 1e-9, needs=FIXED)
    rule_tax: float = option(1e-4, "tax for each rule at each auction", needs=FIXED)
    parent_share: float = option(
        0.25, "share of its profit that an agent pays its parent", 0, 1, needs=FIXED
    )
    parent_fee: float = option(1e-4, "paid to the parent after every instance", needs=FIXED)
    rich_multiple: float = option(
        10.0, "an agent with this many endowments creates children", 1, needs=FIXED
    )
    root_rate: float = option(
        0.02, "share of instances in which Root creates an agent", 0, 1, needs=FIXED
    )
    root_fills_gaps: bool = option(
        False, "Root also creates an agent whenever nobody bids", needs=FIXED
    )
    staggered_births: bool = option(
        True, "at size n, the rich create in 1 auction of n, not in all", needs=FIXED
    )
    clone_share: float = option(0.2, "share of children that copy the parent, at a new bid", 0, 1)
    fresh_share: float = option(0.2, "share of other children that are new, and not mutants", 0, 1)
    redraws: int = option(30, "tries at a child that acts here, and in a new way", 0, 1000)
    max_centre: int = option(10, "the largest size on which the curriculum may centre", 1, 1500)
    window: int = option(
        100, "instances of the centre's size that decide whether it moves", 1, 100_000
    )
    raise_above: float = option(0.75, "the centre rises when more than this share is solved", 0, 1)
    lower_below: float = option(0.25, "the centre falls when less than this share is solved", 0, 1)

    @property
    def bid_kinds(self) -> tuple[str, ...]:
        return ("fixed", "learned") if self.bids == "both" else (self.bids,)

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.lower_below > self.raise_above:
            raise InputError("lower_below must not exceed raise_above")


@dataclass(frozen=True, kw_only=True)
class EconomySettings(MarketSettings):
    """For a run that is nothing but economies, whose programs are found by audits."""

    BUDGETS: ClassVar[tuple[str, ...]] = ("max_seconds", "max_instances")

    max_instances: int = option(UNLIMITED, "stop after this many training instances", 1)
    audit_share: float = option(0.2, "the most of the work that goes to audits", 0.001, 0.9)


@dataclass(frozen=True, kw_only=True)
class AuctionSettings(EconomySettings):
    """For economies of tree agents."""

    bids: str = bids_option("both")
    replay_share: float = option(0.1, "share of instances that the best program failed", 0, 1)
    skip_disturbed: bool = option(True, "instances in which a newborn won do not move the centre")


def sets_fixed_terms(values: Mapping[str, object]) -> bool:
    """Whether any of these is a term that only fixed bids have."""
    fields = dataclasses.fields(MarketSettings)
    return any(field.name in values and field.metadata["needs"] is FIXED for field in fields)
