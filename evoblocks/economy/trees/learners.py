"""Trees of any primitive set as agents that learn their bids."""

import collections
import itertools
from collections.abc import Callable, Hashable, Sequence
from typing import Any

from evoblocks.economy.auction import REMEMBERED_SALES, Agents
from evoblocks.economy.curriculum import Curriculum
from evoblocks.economy.learned_bids import LearnedBidAuction
from evoblocks.economy.ledger import NOBODY, Ledger
from evoblocks.rules.grammar import Tree
from evoblocks.search.world import Policy, memory_key

DRAFTS, SAMPLED = 40, 64  # for a newborn; and the observations on which their breadth is judged
# Work is counted in actions of an audit.
ASKING_WORK, SEATING_WORK, DRAFT_WORK, CREATION_WORK = 0.25, 20, 40, 100
Narrowing = Callable[[Tree, Any], Tree]  # from an agent that acts on an observation


class TreeLearning(LearnedBidAuction[Tree]):
    """One bid cannot price states of different worth, so agents that act in few are preferred.

    `narrow` is an edit that may make an agent act in fewer states, and `met` holds observations
    that the world is known to give.
    """

    def __init__(
        self,
        agents: Agents[Tree],
        ledger: Ledger,
        curriculum: Curriculum,
        pays_success: bool,
        deterministic: bool,
        narrow: Narrowing | None,
        met: Sequence[Any],
    ) -> None:
        super().__init__(agents, ledger, curriculum, pays_success, deterministic)
        self._narrow = narrow
        self._policies: dict[int, Policy] = {}
        self._in_vain = collections.Counter[Hashable]()  # drafts, by observation
        self._breadth: dict[int, int] = {}  # the known observations on which each offers
        self._changed: list[int] = []  # the slot of each birth and death
        # For each observation, how many of those changes it has met, and its offers by slot.
        self._known: dict[Hashable, tuple[int, dict[int, Any]] | None] = {}
        self._met = list(met)
        self._known |= dict.fromkeys(map(memory_key, self._met))
        self._order: list[int] = []  # of the bids, when this instance first needed it
        self._offers: dict[int, Any] = {}
        self._observation: Any = None

    def seat(self, slot: int, agent: Tree) -> None:
        self.living[slot], self._policies[slot] = agent, self.agents.policy(agent)
        self._breadth[slot], self.work = 0, self.work + SEATING_WORK
        self._changed.append(slot)

    def dismiss(self, slot: int) -> None:
        del self.living[slot], self._policies[slot]
        self._changed.append(slot)

    def trade_for(self, work: float) -> None:
        """And for longer, if its agents took long to seat."""
        super().trade_for(max(work, 8 * self.work))

    def play(self) -> None:
        self._order = []
        super().play()

    def highest_bidder(self, observation: Any) -> int:
        key, self._observation = memory_key(observation), observation
        if key in self._known:
            self._offers = self._all_offers(key, observation)
            bids = {slot: self.bids.item(slot) for slot in self._offers}
            top = max(bids.values(), default=0)
            return self.rng.choice([slot for slot in bids if bids[slot] == top] or [NOBODY])
        if key is not None and len(self._known) < REMEMBERED_SALES:
            self._known[key] = None  # to ask everybody pays only if it comes again
            self._met.append(observation)
        self._offers = {}
        self._order = self._order or self.bidders()
        for asked, slot in enumerate(self._order):
            if (action := self._policies[slot](observation)) is not None:
                self._offers[slot], self.work = action, self.work + ASKING_WORK * asked
                return slot
        self.work += ASKING_WORK * len(self._order)
        return NOBODY

    def _all_offers(self, key: Hashable, observation: Any) -> dict[int, Any]:
        known, policies = self._known[key], self._policies
        offers = {} if known is None else known[1]
        asked = policies if known is None else self._changed[known[0] :]
        self.work += ASKING_WORK * (len(asked) + len(offers))
        for slot in asked:
            offers.pop(slot, None)
            if slot in policies and (action := policies[slot](observation)) is not None:
                offers[slot] = action
                self._breadth[slot] += 1
        self._known[key] = len(self._changed), offers
        return offers

    def entrant(self, winner: int, price: float) -> int:
        """The narrowest agent with some action, or a newborn that is narrower with its own."""
        offers, observation, rng = self._offers, self._observation, self.rng
        narrowest: dict[str, int] = {}
        for slot in sorted(offers, key=self._breadth.__getitem__):
            narrowest.setdefault(repr(offers[slot]), slot)
        parent = rng.choice(list(narrowest.values())) if offers else NOBODY
        in_vain = self._in_vain[key := memory_key(observation)]
        if offers and rng.random() * (in_vain + 1) < in_vain:
            return parent
        others = [
            each
            for each in rng.sample(self._met, min(len(self._met), SAMPLED))
            if memory_key(each) != key
        ]
        tree, breadth = self._newborn(parent, others)
        if (action := self.agents.policy(tree)(observation)) is None:
            return parent
        rival = narrowest.get(repr(action), NOBODY)
        if rival != NOBODY and _breadth(self._policies[rival], others, breadth + 1) <= breadth:
            self._in_vain[key] += 1
            return rival
        if (slot := self.found(price)) != NOBODY:
            self.seat(slot, tree)
            self._order += [slot] if self._order else []
            offers[slot] = action
        return slot

    def _newborn(self, parent: int, others: list[Any]) -> tuple[Tree, int]:
        """Of some drafts that act here, the one that acts on the fewest `others`; and how many."""
        observation, create, narrow = self._observation, self.agents.create, self._narrow
        asked = self.living.get(parent), observation, self._offers.get(parent)
        best, fewest = create(*asked), len(others) + 1
        self.work += CREATION_WORK
        for draft in range(DRAFTS):
            self.work += DRAFT_WORK if narrow else CREATION_WORK
            tree = best if draft == 1 else narrow(best, observation) if narrow else create(*asked)
            policy = self.agents.policy(tree)
            if (
                policy(observation) is not None
                and (breadth := _breadth(policy, others, fewest)) < fewest
            ):
                best, fewest = tree, breadth
            if not fewest or (draft and fewest > len(others)):
                break
        return best, fewest

    def action(self, slot: int) -> Any:
        return self._offers[slot]


def _breadth(policy: Policy, observations: list[Any], most: int) -> int:
    """On how many it acts, counting no further than `most`."""
    acts = (True for each in observations if policy(each) is not None)
    return sum(itertools.islice(acts, most))
