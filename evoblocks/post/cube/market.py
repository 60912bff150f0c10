"""The agents of a cube economy, filed by their left sides so that bidders can be looked up."""

from typing import NamedTuple

import numpy as np

from evoblocks.core.chance import stream
from evoblocks.core.kernel import Array, inlined, record
from evoblocks.core.stored import require, stored, within_range
from evoblocks.economy.curriculum import Curriculum, new_curriculum, validate_curriculum
from evoblocks.economy.ledger import (
    NOBODY,
    Ledger,
    close_account,
    living_bidders,
    new_ledger,
    set_capital,
    validate_ledger,
)
from evoblocks.post.cube.geometry import PLACE_COUNT, Puzzle, cases_of
from evoblocks.post.cube.notation import CaseRule
from evoblocks.post.cube.proof import moved_places
from evoblocks.post.cube.settings import CubeSettings
from evoblocks.post.rule import MAX_RIGHT

CUBE_AGENT = record(
    sales="i8",  # auctions that it has won
    length="i8",
    stage="i8",  # its left side: so many cubies are home, and the next one is at this place
    place="i8",
    effect=("u1", PLACE_COUNT),  # of its turns on each place; worked out at its second sale
    turns=("u1", MAX_RIGHT),
)


@stored("CubeMarket")
class CubeMarket(NamedTuple):
    """All the state of one economy."""

    ledger: Ledger
    curriculum: Curriculum
    agents: Array  # the rule of each account
    rivals: Array  # [stage, place]: the slots of the agents with this left side, lowest bid first
    rival_counts: Array
    rng: Array


def new_cube_market(puzzle: Puzzle, settings: CubeSettings) -> CubeMarket:
    cubies, seed = len(puzzle.homes), settings.seed
    ledger = new_ledger(settings, stream(seed, 0))
    set_capital(ledger, cubies + 1.0)  # a little more than the largest reward, as in the paper
    return CubeMarket(
        ledger,
        new_curriculum(settings, cubies, stream(seed, 1)),
        np.zeros(settings.max_agents, CUBE_AGENT),
        np.zeros((cubies, PLACE_COUNT, settings.max_rivals), np.int32),
        np.zeros((cubies, PLACE_COUNT), np.int32),
        stream(seed, 2),
    )


@inlined
def highest_bidder(market: CubeMarket, stage: int, place: int) -> int:
    """The slot of the agent with the highest bid for this left side, or NOBODY."""
    # Unsigned indices spare the test for a negative index, in the hottest lines of all.
    row, column = np.uint64(stage), np.uint64(place)
    count = market.rival_counts[row, column]
    return market.rivals[row, column, np.uint64(count - 1)] if count else NOBODY


@inlined
def enlist(market: CubeMarket, slot: int) -> None:
    """File an agent whose bid tops those of all its rivals."""
    agent = market.agents[slot]
    market.rivals[agent.stage, agent.place, market.rival_counts[agent.stage, agent.place]] = slot
    market.rival_counts[agent.stage, agent.place] += 1


@inlined
def delist(market: CubeMarket, slot: int) -> None:
    agent = market.agents[slot]
    rivals = market.rivals[agent.stage, agent.place]
    last = at = market.rival_counts[agent.stage, agent.place] - 1
    while rivals[at] != slot:
        at -= 1
    for index in range(at, last):
        rivals[index] = rivals[index + 1]
    market.rival_counts[agent.stage, agent.place] = last


@inlined
def make_room(market: CubeMarket, stage: int, place: int) -> None:
    """If a left side has all the agents that it may have, remove the lowest bidder.

    An agent that owns the world is passed over, since it has yet to sell it.
    """
    rivals = market.rivals[stage, place]
    if market.rival_counts[stage, place] == len(rivals):
        lowest = rivals[1] if rivals[0] == market.ledger.books[0].owner else rivals[0]
        close_account(market.ledger, lowest)
        delist(market, lowest)


def winners(market: CubeMarket) -> Array:
    """The slot of the highest bidder for each left side that has one, by stage and place."""
    stages, places = np.nonzero(market.rival_counts)
    return market.rivals[stages, places, market.rival_counts[stages, places] - 1]


def rules_of_agents(puzzle: Puzzle, agents: Array) -> list[CaseRule]:
    homes = puzzle.homes[agents["stage"]].tolist()
    columns = (agents[name].tolist() for name in ("place", "turns", "length"))
    return [
        CaseRule(home, place, tuple(turns[:length]))
        for home, place, turns, length in zip(homes, *columns, strict=True)
    ]


def validate_agents(puzzle: Puzzle, agents: Array) -> None:
    """Raises Damaged unless each of these agents is a rule for one of the cube's cases."""
    cases = {(k, place) for k in range(len(puzzle.homes)) for place in cases_of(puzzle, k)}
    require(set(agents[["stage", "place"]].tolist()) <= cases, "left side")
    within_range(agents["length"], 1, MAX_RIGHT, "length of a rule")
    within_range(agents["turns"], 0, puzzle.turn_count - 1, "turn")
    within_range(agents["sales"], 0, 2**62, "count of sales")


def validated_cube_market(puzzle: Puzzle, market: CubeMarket, fresh: CubeMarket) -> CubeMarket:
    """A market from a checkpoint. What can be derived from its agents is made anew."""
    validate_ledger(market.ledger, fresh.ledger)
    validate_curriculum(market.curriculum, fresh.curriculum)
    slots = living_bidders(market.ledger)[::-1]
    validate_agents(puzzle, market.agents[slots])
    made = market._replace(agents=np.zeros_like(market.agents), rivals=fresh.rivals.copy())
    made.agents[slots], made.rival_counts[:] = market.agents[slots], 0
    for slot, rule in zip(slots, rules_of_agents(puzzle, made.agents[slots]), strict=True):
        left = made.agents["stage"][slot], rule.place
        require(made.rival_counts[left] < made.rivals.shape[-1], "number of rivals")
        made.agents["effect"][slot] = moved_places(rule.turns)
        made.rivals[left][made.rival_counts[left]] = slot
        made.rival_counts[left] += 1
    return made
