"""Grow a T-R program backward from the goal, evolving one rule at a time.

A rule is added at the bottom, so it sees only the states that no rule above takes. It is *sound*
if its action takes every such state in which it fires to one that the rules above already solve.
A list of sound rules has the regression property, and no rule spoils an earlier one's work.

Rules are evolved for the action that would solve most, until it can solve little more. Neighbours
with one action are then joined by Or.
"""

import functools
from typing import NamedTuple

import numpy as np

from evoblocks.blocks.lanes import TRUE, all_moves, from_words, successors, to_lanes, to_words
from evoblocks.blocks.searches.claims import best_so_far, conclusion_for
from evoblocks.blocks.searches.start import fixed_start
from evoblocks.blocks.searches.towers import goal_of, language_of, unsolved_states
from evoblocks.blocks.settings import GrowthSettings
from evoblocks.blocks.table import all_states
from evoblocks.blocks.teleo.checks import distances
from evoblocks.blocks.teleo.circuit import Circuit, new_circuit, wire_up
from evoblocks.blocks.teleo.interpreter import step_once
from evoblocks.blocks.teleo.language import (
    BLOCK_ZERO,
    MOVE,
    NO_ACTION,
    condition_of,
    rule_variation,
)
from evoblocks.blocks.teleo.program import TeleoProgram
from evoblocks.blocks.teleo.simplify import joined, pruned, simplify
from evoblocks.core.chance import stream
from evoblocks.core.deadline import heed_deadline
from evoblocks.core.kernel import Array, count_bits, kernel
from evoblocks.core.mapping import Map
from evoblocks.core.settings import lists_settings
from evoblocks.core.stored import stored, within_range
from evoblocks.rules.grammar import CODE
from evoblocks.rules.operators import IF, NULL
from evoblocks.rules.packed import Packed, pack, span, validate_genomes
from evoblocks.rules.parts import join_rules, split_rules
from evoblocks.search.breeder import Breeder
from evoblocks.search.evolution import Evolution, Scores
from evoblocks.search.experiment import Conclusion, Experiment, Row, Step

PATIENCE = 12  # generations without a better rule before the best sound one is added
LEFT_OVER = 0.2  # an action gives way when it would solve this share of what the best would
MAX_GROWN_NODES = 50_000
RULE_NODES = 128
SLICE = 10**9  # nodes times rows in one call of a kernel, which cannot be interrupted


@stored("Growth", growing="codes")
class Growth(NamedTuple):
    codes: Array  # the program so far
    covered: Array  # which of all states it solves
    population: Packed  # candidates for the next rule
    rng: Array
    best: Array = np.zeros(0, CODE)
    best_error: float = np.inf
    stale: int = 0
    action: int = 0  # one more than the number of the action in hand; 0 for none
    number: int = 0
    effort: int = 0
    solved: bool = False


@lists_settings(GrowthSettings)
class Growing(Evolution[Growth], Experiment[Growth]):
    """Grows a T-R program with the regression property, backward from the goal."""

    settings: GrowthSettings
    command = "tr_gp"

    def __init__(self, settings: GrowthSettings) -> None:
        self.settings, self.goal = settings, goal_of(settings)
        clear, self.states = settings.vocabulary == "clear", all_states(settings.blocks)
        variation = rule_variation(settings.blocks, clear, 0.0, RULE_NODES, single_rule=True)
        language = language_of(settings, variation)
        self.breeder = Breeder(
            language, settings.tournament_size, functools.partial(unsolved_states, language)
        )
        self.toolbox, self.grammar = self.breeder.toolbox, self.breeder.grammar
        self.pset = self.breeder.pset
        self._target: tuple[Array, Array, Array] | None = None
        self._moves = all_moves(settings.blocks)
        self.start_program = start = fixed_start(settings)
        rules = [] if start is None else split_rules(start.resting().codes)
        self._given = [join_rules([rule]) for rule in rules]

    def check(self) -> None:
        self.toolbox.slots.refuse(
            "growth scores each rule itself, by what it adds", "evaluate", "map"
        )

    def start(self) -> Growth:
        self.check()
        rng = stream(self.settings.seed, 1)
        nothing = np.zeros(len(self.states), bool)
        return Growth(np.array([NULL], CODE), nothing, self._candidates(rng), rng)

    def _candidates(self, rng: Array) -> Packed:
        given = [rule for rule in self._given if len(rule) <= RULE_NODES]
        return self.breeder.first_generation(self.settings.population, rng, given)

    def _with_sound_rules(self, state: Growth) -> Growth:
        """Add each of the user's rules that is sound by now, in their order."""
        for rule in self._given:
            if state.covered.all() or len(state.codes) + len(rule) > MAX_GROWN_NODES:
                break
            rows, sound = self._open_states(state.covered)
            fired = step_once(rule, rows, self._program(rule).evaluation)[1][0]
            move = tuple((rule[-3:-1] - BLOCK_ZERO).tolist())
            is_move = rule[-2] != NO_ACTION and move in self._moves
            if (
                fired.any()
                and not (fired & ~sound[self._moves.index(move) if is_move else -1]).any()
            ):
                state = self._with_rule(state, rule)._replace(action=0)
        return state

    def advance(self, state: Growth, map_: Map) -> Step[Growth]:
        return self.generation(state, map_)

    def scored(self, state: Growth, map_: Map) -> tuple[Growth, Scores]:
        population, blocks = state.population, self.settings.blocks
        if not state.number:
            state = self._with_sound_rules(state)
        rows, sound = self._open_states(state.covered)
        gains = np.unpackbits(sound.view(np.uint8), axis=1).sum(axis=1)
        if not state.action or gains[state.action - 1] <= LEFT_OVER * gains.max():
            state = state._replace(action=int(gains.argmax()) + 1, best_error=np.inf)
        wanted = sound[state.action - 1]
        counts = np.zeros((self.settings.population, 2), np.int64)
        circuit = new_circuit(RULE_NODES, rows.shape[1])
        values = np.empty((len(circuit.values), len(rows)), np.int64)
        values[: rows.shape[1]] = rows.T
        count = 1 + SLICE // (RULE_NODES * (1 + len(rows)))
        for first in range(0, len(counts), count):
            heed_deadline()
            end = min(first + count, len(counts))
            _count(population.part(first, end), values, wanted, blocks, circuit, counts[first:end])
        right, wrong = counts.T
        # Sound rules rank by the states they add, others by how nearly sound they are.
        errors = np.where(wrong, wrong / np.maximum(right, 1), -right)
        errors = np.where(right, errors, np.inf) + population.sizes * 1e-6
        return state, Scores(errors[:, None], errors, right)

    def reviewed(self, state: Growth, scores: Scores, map_: Map) -> tuple[Growth, Scores, Row]:
        best, state = int(scores.totals.argmin()), state._replace(stale=state.stale + 1)
        if scores.totals[best] < state.best_error:
            codes = self._acting(state.population.genome(best), state.action - 1)
            state = state._replace(best=codes, best_error=float(scores.totals[best]), stale=0)
        if state.stale >= PATIENCE:
            if state.best_error < 0:
                state = self._with_sound_rules(self._with_rule(state, state.best))
            state = state._replace(best_error=np.inf, stale=0)
        if solved := bool(state.covered.all()):
            grown = self._program(state.codes)
            grown = simplify(grown) if self.settings.optimal else pruned(grown, regression=True)
            state = state._replace(codes=joined(grown).codes)
        covered = int(state.covered.sum())
        row: Row = {"best": len(self.states) - covered, "hits": covered, "size": len(state.codes)}
        return state._replace(solved=solved), scores, row

    def offspring(self, state: Growth, scores: Scores, before: Growth) -> Packed:
        """The search for each rule starts from new candidates."""
        if before.stale + 1 >= PATIENCE and state.best_error == np.inf:
            return self._candidates(state.rng)
        return super().offspring(state, scores, before)

    def _acting(self, rule: Array, action: int) -> Array:
        """Only a candidate's condition counts."""
        move = self._moves[action : action + 1]
        codes = [MOVE, *(BLOCK_ZERO + np.array(move[0]))] if move else [NO_ACTION]
        return join_rules([[IF, *condition_of(rule[:-1]), *codes]])

    def _open_states(self, covered: Array) -> tuple[Array, Array]:
        """The lanes of the open states; and where each move is sound, and last noAction."""
        if self._target is None or self._target[0] is not covered:
            settings, open_, sound = self.settings, np.flatnonzero(~covered), []
            for after in successors(settings.blocks, settings.unpile):
                heed_deadline()
                good = covered[after[open_]]
                if settings.optimal:
                    distance = distances(self.goal, settings.unpile)
                    good &= distance[after[open_]] < distance[open_]
                sound.append(to_words(good))
            sound.append(to_words((self.states[open_] == self.goal).all(axis=1)))
            self._target = covered, to_lanes(self.states[open_]), np.array(sound)
        return self._target[1:]

    def _with_rule(self, state: Growth, rule: Array) -> Growth:
        rows, _ = self._open_states(state.covered)
        _, fired = step_once(rule, rows, self._program(rule).evaluation)
        covered, open_ = state.covered.copy(), np.flatnonzero(~state.covered)
        covered[open_] = from_words(fired[0], len(open_))
        codes = np.concatenate([state.codes[:-1], rule])
        return state._replace(codes=codes, covered=covered)

    def doubted(self, state: Growth) -> Growth:
        return self.start()._replace(rng=state.rng, number=state.number, effort=state.effort)

    def validated(self, state: Growth, fresh: Growth) -> Growth:
        validate_genomes(state.population, self.grammar, RULE_NODES)
        within_range(state.action, 0, len(self._moves) + 1, "action")
        validate_genomes(pack([state.codes]), self.grammar, MAX_GROWN_NODES + RULE_NODES + 2)
        if len(state.best) or state.best_error < 0:
            validate_genomes(pack([state.best]), self.grammar, RULE_NODES + 2)
        return state

    def spent(self, state: Growth) -> dict[str, int]:
        return {"generations": state.number}

    def exhausted(self, state: Growth) -> bool:
        return super().exhausted(state) or len(state.codes) > MAX_GROWN_NODES

    def _program(self, codes: Array) -> TeleoProgram:
        return TeleoProgram(codes, self.goal, "tr", self.settings.unpile)

    def program(self, state: Growth) -> TeleoProgram:
        return best_so_far(self._program(state.codes), self.start_program)

    def conclude(self, state: Growth, map_: Map) -> Conclusion:
        return conclusion_for(
            self._program(state.codes),
            self.settings.seed,
            map_,
            regression=self.settings.regression,
            optimal=self.settings.optimal,
            start=self.start_program,
        )


@kernel
def _count(
    candidates: Packed, values: Array, good: Array, blocks: int, circuit: Circuit, counts: Array
) -> None:
    """For each one-rule program, the states in which it fires soundly, and those where not.

    `values` is [value, row], so that a gate is one pass over adjacent words.
    """
    for index in range(len(counts)):
        if wire_up(candidates.codes[span(candidates, index)], blocks, circuit):
            rule = circuit.rules[0]
            for gate in circuit.gates[rule.first_gate : rule.end_gate]:
                output, left, right = values[gate.output], values[gate.left], values[gate.right]
                left_flip, right_flip = gate.left_flip, gate.right_flip
                for row in range(len(output)):
                    output[row] = (left[row] ^ left_flip) & (right[row] ^ right_flip)
            true = values[rule.value]
            fires = sound_fires = 0
            for row in range(len(true)):
                firing = values[TRUE, row] & (true[row] ^ rule.flip)
                fires += count_bits(firing)
                sound_fires += count_bits(firing & good[row])
            counts[index, 0], counts[index, 1] = sound_fires, fires - sound_fires
