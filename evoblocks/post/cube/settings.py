"""The settings of the economy that learns Rubik's cube. No kernel is loaded here."""

from dataclasses import dataclass
from typing import ClassVar

from evoblocks.core.errors import InputError
from evoblocks.core.settings import UNLIMITED, Implied, RunSettings, option, when

LEFT_SIDES = {2: 75, 3: 238}  # that a real cube can match


@dataclass(frozen=True, kw_only=True)
class CubeSettings(RunSettings):
    BUDGETS: ClassVar[tuple[str, ...]] = ("max_seconds", "max_instances")
    IMPLIED: ClassVar[Implied] = {("efficient", True): {"max_seconds": 120.0}}
    # These are terms of the ledger and of the curriculum, and the cube leaves no choice in them.
    looks_up_bidders: ClassVar[bool] = True
    centre_only: ClassVar[bool] = True

    cube: int = option(3, "2 for the 2x2x2 cube, or 3 for the 3x3x3", 2, 3)
    max_instances: int = option(UNLIMITED, "stop after this many training instances", 1)
    efficient: bool = option(False, "go on after the first proof, for fewer turns")
    patience: int = option(
        1000,
        "stop after this many million auctions with no fewer turns",
        1,
        needs=when("efficient"),
    )
    reward: str = option(
        "end",
        "pay only for a solved instance, or for each cubie that is newly home",
        choices=("end", "partial"),
    )
    selection: str = option(
        "auction",
        "the highest bid wins; or, as a control, the winner is drawn in proportion to its bid",
        choices=("auction", "proportional"),
    )
    bids: str = option("fixed", "bids are fixed for life, as in Hayek4", choices=("fixed",))
    inverses: bool = option(True, "newborns may undo a winner's turns, or add setup turns to them")
    symmetries: bool = option(True, "newborns may rotate or reflect a winner's turns")
    drafts: int = option(
        1, "a control: a newborn is the first of so many drafts that brings its cubie home", 1, 1000
    )
    gap_bid: str = option(
        "price",
        "where nobody bids, a newborn bids epsilon above the last price, or only epsilon",
        choices=("price", "epsilon"),
    )
    turn_price: float = option(0.015, "the tax on each turn that an agent makes", 1e-6, 1)
    auction_fee: float = option(0.045, "the tax on each auction that an agent wins", 0, 1)
    epsilon: float = option(0.015, "how far a newborn's bid tops the best bid", 1e-9, 1)
    births: float = option(1.5, "about how many newborns challenge the winners of an instance")
    births_per_turn: float = option(
        0.003, "a further chance of a challenge, for each turn of the winner", 0, 1
    )
    clone_share: float = option(0.07, "share of challengers that copy a rival, at a new bid", 0, 1)
    max_newborns: int = option(10, "an instance ends once so many newborns have acted", 1, 1000)
    max_rivals: int = option(64, "the most agents with the same left side", 3, 1000)
    window: int = option(5000, "instances that decide whether their size changes", 1, 100_000)
    raise_above: float = option(0.75, "the size rises when more than this share is solved", 0, 1)
    lower_below: float = option(0.25, "the size falls when less than this share is solved", 0, 1)

    @property
    def search(self) -> str:
        """The experiment's module in this package, and its class."""
        return "post.cube.experiment:CubeEconomy"

    @property
    def max_agents(self) -> int:
        return LEFT_SIDES[self.cube] * self.max_rivals

    @property
    def max_centre(self) -> int:
        """The number of cubies that move."""
        return 20 if self.cube == 3 else 7

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.lower_below > self.raise_above:
            raise InputError("lower_below must not exceed raise_above")
        if self.epsilon >= self.turn_price + self.auction_fee:
            raise InputError(
                "epsilon must be less than turn_price plus auction_fee, "
                "or agents could live off the bids of newborns"
            )
