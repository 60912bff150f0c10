"""What the economies that run in Python share, whichever way their agents bid."""

import abc
from collections.abc import Sequence
from typing import Any, Generic, NamedTuple, Protocol, TypeVar

import numpy as np

from evoblocks.core.chance import new_seed
from evoblocks.core.errors import InputError
from evoblocks.economy.curriculum import Curriculum, next_case, note_outcome
from evoblocks.economy.ledger import Ledger, living_bidders
from evoblocks.rules.program import Policy
from evoblocks.search.world import Episode, World, is_count

Agent = TypeVar("Agent")
AUCTION_WORK = 8  # an auction takes about as long as this many actions of an audit
REMEMBERED_SALES = 100_000


class CurriculumProgress(NamedTuple):
    """What a replacement curriculum is told."""

    instances: int
    centre: int  # of the usual curriculum, which still follows the results
    suggested: int  # the size that it would present


class Agents(Protocol[Agent]):
    """All that an economy needs to know of one kind of agent, such as a rule or a tree.

    Its methods draw from `random`, which the run has seeded.

    Attributes:
        world: The world in which they act.
    """

    world: World

    def policy(self, agent: Agent) -> Policy:
        """Return the function from an observation to the action that `agent` offers, or to None."""

    def create(self, parent: Agent | None, observation: Any, standing: Any) -> Agent:
        """Return a child of `parent`, or of Root for None, and leave the parent unchanged.

        It should act on `observation`, and not with `standing`, the action about to be taken.
        """

    def bid(self, best_bid: float) -> float:
        """Return the fixed bid of a newborn that must outdo `best_bid`."""

    def tax(self, agent: Agent) -> float:
        """Return what `agent` pays for each auction, where bids are fixed."""

    def next_size(self, progress: CurriculumProgress) -> int:
        """Return the size of the next instance."""

    def read(self, stored: Any) -> Sequence[Agent]:
        """Return the agents that `write` stored. Raises Damaged if they make no sense."""

    def write(self, agents: Sequence[Agent]) -> Any:
        """Return `agents` as text or as an array, which a checkpoint can hold."""

    def learned_auction(self, ledger: Ledger, curriculum: Curriculum) -> "Auction[Agent]":
        """Return the auction in which they learn their bids. It knows how to find them quickly."""


class Auction(abc.ABC, Generic[Agent]):
    """An economy while it trades. It changes its ledger and its curriculum in place.

    Attributes:
        living: The agents, by their slots in the ledger.
        work: Done so far, in actions of an audit.
        aimless: The world has no goal, so the curriculum moves on without waiting for success.
    """

    def __init__(self, agents: Agents[Agent], ledger: Ledger, curriculum: Curriculum) -> None:
        self.agents, self.world = agents, agents.world
        self.ledger, self.books, self.curriculum = ledger, ledger.books[0], curriculum
        self.living: dict[int, Agent] = {}
        self.aimless, self.work, self.top_reward = False, 0.0, 0.0
        self.episodes: list[Episode] = []
        self.bankruptcies = self.evictions = 0

    @abc.abstractmethod
    def seat(self, slot: int, agent: Agent) -> None:
        """Take in an agent whose account is open."""

    @abc.abstractmethod
    def dismiss(self, slot: int) -> None:
        """Forget an agent whose account is closed."""

    @abc.abstractmethod
    def play(self) -> None:
        """Hold the auctions of one instance, and settle the accounts."""

    def trade_for(self, work: float) -> None:
        while self.work < work:
            self.play()

    def bidders(self) -> list[int]:
        """The slots of the agents that have a bid, highest first."""
        return living_bidders(self.ledger).tolist()

    def next_case(self) -> tuple[int, int]:
        """The size and the seed of the next instance."""
        (suggested, seed), course = next_case(self.curriculum), self.curriculum.course[0]
        progress = CurriculumProgress(
            int(self.books["instances"]), int(course["centre"]), suggested
        )
        size, largest = self.agents.next_size(progress), course["largest_size"]
        if not is_count(size, largest):
            raise InputError(f"the curriculum chose {size!r:.40}: sizes are 1 to {largest}")
        return int(size), seed if size == suggested else new_seed(self.curriculum.rng)

    def note(self, size: int, episode: Episode, disturbed: bool) -> None:
        """`disturbed` says that a newcomer acted, so that the outcome tells little."""
        self.episodes.append(episode)
        self.work += AUCTION_WORK * max(episode.actions, 1)
        note_outcome(self.curriculum, size, episode.solved or self.aimless, disturbed)

    def dismiss_last(self, count: int) -> None:
        """Dismiss the agents that the last settlement removed."""
        vacant = self.books["vacant"]
        for slot in self.ledger.vacant[vacant - count : vacant].tolist():
            self.dismiss(slot)

    @property
    def mean_return(self) -> float:
        """Of the episodes that were played to their end."""
        returns = [each.reward for each in self.episodes if not each.abandoned]
        return float(np.mean(returns)) if returns else np.nan
