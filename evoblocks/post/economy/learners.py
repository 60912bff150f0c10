"""Post agents that learn their bids, in the engine's auction. Each agent is one rule."""

import random
from types import SimpleNamespace
from typing import Any

import numpy as np

from evoblocks.core.chance import happens
from evoblocks.core.kernel import Array, Record, kernel
from evoblocks.economy.learned_bids import LearnedBidAuction
from evoblocks.economy.ledger import NOBODY
from evoblocks.post.covering import draw_covering_rule
from evoblocks.post.economy.auction import PYTHON_WORK, work_done
from evoblocks.post.economy.market import PostMarket
from evoblocks.post.economy.pool import give_rule, has_room, release, store_draft
from evoblocks.post.economy.users_births import users_mutant
from evoblocks.post.language import PostLanguage
from evoblocks.post.matcher import MATCH, look, match
from evoblocks.post.mutation import mutate_rule
from evoblocks.post.planner import plan
from evoblocks.post.play import perform, repeats
from evoblocks.post.rule import copy_tokens
from evoblocks.post.strings import StringWorld, set_up
from evoblocks.search.breeder import TreeOperators
from evoblocks.search.outcome import FAILED, GOING, SOLVED

NEW_SHARE = 0.3  # of the entrants, that are new and not drawn from the living
DRAFTS = 8  # tries at a mutant that matches the board


class BoardWorld:
    """A string world as the engine's `World`. An action is a rule, and a state counts actions."""

    def __init__(self, world: StringWorld, end_repeats: bool) -> None:
        self.physics, self.largest_size = world.physics(), world.largest_size
        self.board, self._end_repeats = self.physics.boards[0], end_repeats

    def draw(self, size: int, rng: random.Random) -> tuple[int, int]:
        set_up(self.physics, size, rng.getrandbits(62))
        repeats(self.physics, 0)
        return 0, 0

    def observe(self, state: tuple[int, int]) -> None:
        """Agents match the board itself."""

    def act(self, state: tuple[int, int], rule: Record) -> tuple[tuple[int, int], float, int]:
        (turns, actions), size = state, int(self.board["size"])
        outcome, actions = perform(rule, self.physics, self.board, actions, self.limit(size) - 1)
        if outcome == SOLVED:
            return state, float(size), SOLVED
        over = outcome != GOING or (self._end_repeats and repeats(self.physics, turns + 1))
        return (turns + 1, actions), 0.0, FAILED if over else GOING

    def limit(self, size: int) -> int:
        return int(self.physics.limits[size]) + 1  # the turn that ends an instance is free


class PostLearning(LearnedBidAuction[int]):
    """It trades in a `PostMarket`, which is then audited and sampled like any other."""

    def __init__(
        self, market: PostMarket, world: StringWorld, operators: TreeOperators | None
    ) -> None:
        boards = BoardWorld(world, bool(market.terms["end_repeats"][0]))
        # The market holds the rules, so nothing else is asked of the engine's `Agents`.
        agents: Any = SimpleNamespace(world=boards, next_size=lambda progress: progress.suggested)
        super().__init__(agents, market.ledger, market.curriculum, False, False)
        self._market, self._board, self._operators = market, boards.board, operators
        self._post = PostLanguage(world) if operators else None
        self._matching, self._count = np.zeros(len(market.agents), np.int32), 0

    def trade(self, instances: int, work: int) -> None:
        end = work_done(self._market) + work
        for _ in range(instances):
            self.play()
            self._market.matcher["steps"] += PYTHON_WORK * (2 + self.episodes.pop().actions)
            if work_done(self._market) >= end:
                break
        self.bidders()

    def highest_bidder(self, observation: None) -> int:
        self._count = _list_matching(self._market, self._board, self._matching)
        slots = self._matching[: self._count]
        return int(slots[self.bids[slots].argmax()]) if self._count else NOBODY

    def entrant(self, winner: int, price: float) -> int:
        market = self._market
        if self._count > 1 and self.rng.random() > NEW_SHARE:
            return int(self._matching[self.rng.randrange(self._count)])
        if not has_room(market.pool):
            return NOBODY
        if self._operators and self._post and winner != NOBODY:
            parent = market.pool.rules[market.agents["rules"][winner, :1]]
            market.pool.draft[0] = users_mutant(self._operators, self._post, parent)[0]
            if not _draft_matches(market, self._board):
                return NOBODY
        elif not _draft_matching_rule(market, self._board, winner):
            return NOBODY
        if (slot := self.found(price)) != NOBODY:
            give_rule(market.pool, market.agents[slot], 0, store_draft(market.pool))
        return slot

    def action(self, slot: int) -> Record:
        return self._market.pool.rules[self._market.agents["rules"][slot, 0]]

    def seat(self, slot: int, agent: int) -> None:
        give_rule(self._market.pool, self._market.agents[slot], 0, agent)

    def dismiss(self, slot: int) -> None:
        release(self._market.pool, self._market.agents[slot])


@kernel
def _list_matching(market: PostMarket, board: Record, matching: Array) -> int:
    """List in `matching` the bidders whose rule matches the board, and return how many."""
    matcher, count = market.matcher[0], 0
    look(matcher, board.length, board.fields)
    for slot in market.ledger.bidders[: market.ledger.books[0].bidders]:
        rule = market.pool.rules[market.agents[slot].rules[0]]
        if match(rule, board.cells, matcher) == MATCH:
            matching[count] = slot
            count += 1
    return count


@kernel
def _draft_matching_rule(market: PostMarket, board: Record, winner: int) -> bool:
    """Draft a mutant of the winner's rule, or a rule that is drawn from the board."""
    draft, alphabet, rng = market.pool.draft[0], market.alphabet[0], market.rng
    for _ in range(DRAFTS):
        if winner == NOBODY or happens(rng, market.terms[0].cover_share):
            draw_covering_rule(draft, board, alphabet, rng)
        else:
            copy_tokens(draft, market.pool.rules[market.agents[winner].rules[0]])
            mutate_rule(draft, alphabet, rng)
        short = draft.left_size <= market.terms[0].max_symbols + alphabet.fields
        if short and _draft_matches(market, board):
            return True
    return False


@kernel
def _draft_matches(market: PostMarket, board: Record) -> bool:
    plan(market.pool.draft[0], market.pool.planner[0])
    return match(market.pool.draft[0], board.cells, market.matcher[0]) == MATCH
