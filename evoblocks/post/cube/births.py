"""Newborn agents. Each is made for the situation at hand, and nothing tests it before it bids."""

from typing import NamedTuple

import numpy as np

from evoblocks.core.chance import below, happens
from evoblocks.core.kernel import Array, Record, copy, copy_terms, inlined, kernel, record
from evoblocks.economy.ledger import NOBODY, open_looked_up_account
from evoblocks.post.cube.geometry import Puzzle
from evoblocks.post.cube.market import CubeMarket, enlist, highest_bidder, make_room
from evoblocks.post.cube.motion import make_turns
from evoblocks.post.cube.sequences import DRAFT
from evoblocks.post.cube.settings import CubeSettings
from evoblocks.post.cube.variation import OPERATORS, vary
from evoblocks.post.rule import MAX_RIGHT

OWN_SHARE = 0.2  # of a newborn's sources of turns: the winner that it challenges
NEARBY_SHARE = 0.8  # of the others: winners of the stages that are at most REACH away
REACH = 2
SOURCE_TRIES = 8
BIRTH_TERMS = record(clone_share="f8", drafts="i8", supplied_used="i8")


class Breeding(NamedTuple):
    """The terms on which newborns are made, and the working memory for that."""

    terms: Array  # one BIRTH_TERMS
    operators: Array  # one OPERATORS
    supplied: Array  # DRAFTs from a user's own operator, which take the place of ours
    draft: Array  # one DRAFT
    places: Array  # one for each cubie


def new_breeding(puzzle: Puzzle, settings: CubeSettings, supplied: Array) -> Breeding:
    terms, operators = np.zeros(1, BIRTH_TERMS), np.zeros(1, OPERATORS)
    copy_terms(terms, settings)
    copy_terms(operators, settings)
    return Breeding(terms, operators, supplied, np.zeros(1, DRAFT), puzzle.homes.copy())


@inlined
def give_birth(
    market: CubeMarket, puzzle: Puzzle, breeding: Breeding, stage: int, place: int, bid: float
) -> int:
    """Found an agent with this left side and this bid, and return its slot."""
    terms, draft, rivals = breeding.terms[0], breeding.draft[0], market.rival_counts[stage, place]
    if rivals and happens(market.rng, terms.clone_share):
        model = market.agents[market.rivals[stage, place, below(market.rng, rivals)]]
        draft.length = copy(draft.turns, 0, model.turns, 0, model.length)
    else:
        for left in range(terms.drafts - 1, -1, -1):
            _draft_turns(market, puzzle, breeding, stage, place)
            if left == 0 or _brings_home(puzzle, draft, stage, place, breeding.places):
                break
    make_room(market, stage, place)
    slot = open_looked_up_account(market.ledger, bid)
    child = market.agents[slot]
    child.stage, child.place, child.sales = stage, place, 0
    child.length = copy(child.turns, 0, draft.turns, 0, draft.length)
    enlist(market, slot)
    return slot


@inlined
def _draft_turns(
    market: CubeMarket, puzzle: Puzzle, breeding: Breeding, stage: int, place: int
) -> None:
    terms, draft = breeding.terms[0], breeding.draft[0]
    if len(breeding.supplied):
        given = breeding.supplied[terms.supplied_used % len(breeding.supplied)]
        draft.length = copy(draft.turns, 0, given.turns, 0, given.length)
        terms.supplied_used += 1
        return
    draft.length = 0
    while not 0 < draft.length <= MAX_RIGHT:
        one, other = _source(market, puzzle, stage, place), _source(market, puzzle, stage, place)
        first, second = market.agents[max(one, 0)], market.agents[max(other, 0)]
        vary(
            puzzle,
            breeding.operators[0],
            first.turns[: 0 if one == NOBODY else first.length],
            second.turns[: 0 if other == NOBODY else second.length],
            draft,
            market.rng,
        )


@inlined
def _source(market: CubeMarket, puzzle: Puzzle, stage: int, place: int) -> int:
    """The slot of a winner whose turns a newborn may use, or NOBODY if none is found."""
    rng, stages = market.rng, len(puzzle.homes)
    slot = highest_bidder(market, stage, place) if happens(rng, OWN_SHARE) else NOBODY
    for _ in range(SOURCE_TRIES):
        if slot != NOBODY:
            break
        nearby = happens(rng, NEARBY_SHARE)
        other = stage - REACH + below(rng, 2 * REACH + 1) if nearby else below(rng, stages)
        if 0 <= other < stages and puzzle.case_counts[other]:
            case = puzzle.cases[other, below(rng, puzzle.case_counts[other])]
            slot = highest_bidder(market, other, case)
    return slot


@kernel
def _brings_home(puzzle: Puzzle, draft: Record, stage: int, place: int, places: Array) -> bool:
    """The test of the control that screens newborns. It tells the search what progress is."""
    copy(places, 0, puzzle.homes, 0, stage)
    places[stage] = place
    make_turns(puzzle, draft, places[: stage + 1])
    for cubie in range(stage + 1):
        if places[cubie] != puzzle.homes[cubie]:
            return False
    return True
