"""Grow a T-R program backward from the goal, evolving one rule at a time.

A rule is added at the bottom, so it sees only the states that no rule above takes. It is *sound*
if its action takes every such state in which it fires to one that the rules above already solve.
A list of sound rules has the regression property, and no rule spoils an earlier one's work.
"""

from typing import NamedTuple

import numpy as np

from evoblocks.core.chance import stream
from evoblocks.core.deadline import heed_deadline
from evoblocks.core.kernel import Array, count_bits, kernel
from evoblocks.core.mapping import Map
from evoblocks.core.settings import lists_settings
from evoblocks.core.stored import stored
from evoblocks.languages.genome.grammar import CODE
from evoblocks.languages.genome.packed import Packed, pack, span, validate_genomes
from evoblocks.languages.genome.rulelist import NULL
from evoblocks.languages.language import Language
from evoblocks.languages.teleo.checks import distances
from evoblocks.languages.teleo.circuit import Circuit, new_circuit, wire_up
from evoblocks.languages.teleo.interpreter import step_once
from evoblocks.languages.teleo.language import grammar, rule_variation
from evoblocks.languages.teleo.program import TeleoProgram
from evoblocks.search.claims import hand_over
from evoblocks.search.experiment import Conclusion, Experiment, Step
from evoblocks.search.generational.breeder import Breeder
from evoblocks.search.generational.stacking import goal_of
from evoblocks.search.settings import TeleoSettings
from evoblocks.worlds.lanes import TRUE, all_moves, from_words, successors, to_lanes, to_words
from evoblocks.worlds.table import TABLE, all_states

PATIENCE = 12  # generations without a better rule before the best sound one is added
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
    number: int = 0
    effort: int = 0
    solved: bool = False


@lists_settings(TeleoSettings)
class Growing(Experiment[Growth]):
    """Grows a T-R program with the regression property, backward from the goal."""

    settings: TeleoSettings
    command = "tr_gp"

    def __init__(self, settings: TeleoSettings) -> None:
        self.settings, self.goal = settings, goal_of(settings)
        clear, self.states = settings.vocabulary == "clear", all_states(settings.blocks)
        variation = rule_variation(settings.blocks, clear, 0.0, RULE_NODES, single_rule=True)
        language = Language(grammar(settings.blocks, clear), variation)
        self.breeder = Breeder(language, settings.tournament_size)
        self.toolbox, self.grammar = self.breeder.toolbox, self.breeder.grammar
        self._target: tuple[Array, Array, Array] | None = None

    def check(self) -> None:
        self.breeder.check()

    def start(self) -> Growth:
        rng = stream(self.settings.seed, 1)
        nothing = np.zeros(len(self.states), bool)
        return Growth(np.array([NULL], CODE), nothing, self._candidates(rng), rng)

    def _candidates(self, rng: Array) -> Packed:
        return self.breeder.first_generation(self.settings.population, rng)

    def advance(self, state: Growth, map_: Map) -> Step[Growth]:
        population, rng = state.population, state.rng.copy()
        rows, sound = self._open_states(state.covered)
        counts = np.zeros((self.settings.population, 2), np.int64)
        circuit = new_circuit(RULE_NODES, rows.shape[1])
        values = np.empty((len(circuit.values), len(rows)), np.int64)
        values[: rows.shape[1]] = rows.T
        count = 1 + SLICE // (RULE_NODES * (1 + len(rows)))
        for first in range(0, len(counts), count):
            heed_deadline()
            end = min(first + count, len(counts))
            _count(population.part(first, end), values, sound, circuit, counts[first:end])
        right, wrong = counts.T
        # Sound rules rank by the states they add, others by how nearly sound they are.
        errors = np.where(wrong, wrong / np.maximum(right, 1), -right)
        errors = np.where(right, errors, np.inf) + population.sizes * 1e-6
        best = int(errors.argmin())
        state = state._replace(
            rng=rng,
            number=state.number + 1,
            effort=state.effort + len(errors),
            stale=state.stale + 1,
        )
        if errors[best] < state.best_error:
            codes = population.genome(best).copy()
            state = state._replace(best=codes, best_error=float(errors[best]), stale=0)
        if state.stale < PATIENCE:
            children = self.breeder.next_generation(population, errors[:, None], errors, rng)
        else:
            state = self._add_best(state, rows) if state.best_error < 0 else state
            state, children = state._replace(best_error=np.inf, stale=0), self._candidates(rng)
        solved = bool(state.covered.all())
        row = {
            "generation": state.number,
            "effort": state.effort,
            "best": int((~state.covered).sum()),
            "hits": int(state.covered.sum()),
            "size": len(state.codes),
        }
        return Step(state._replace(population=children, solved=solved), dict(row))

    def _open_states(self, covered: Array) -> tuple[Array, Array]:
        """The lanes of the open states, and [block, target, row]: where a move is sound."""
        if self._target is None or self._target[0] is not covered:
            blocks, open_ = self.settings.blocks, np.flatnonzero(~covered)
            rows = to_lanes(self.states[open_])
            sound = np.zeros((blocks + 1, blocks + 1, len(rows)), np.int64)
            sound[TABLE] = to_words((self.states[open_] == self.goal).all(axis=1))  # noAction
            moves = zip(all_moves(blocks), successors(blocks, self.settings.unpile), strict=True)
            for move, after in moves:
                heed_deadline()
                good = covered[after[open_]]
                if self.settings.optimal:
                    distance = distances(self.goal, self.settings.unpile)
                    good &= distance[after[open_]] < distance[open_]
                sound[move] = to_words(good)
            self._target = covered, rows, sound
        return self._target[1:]

    def _add_best(self, state: Growth, rows: Array) -> Growth:
        _, fired = step_once(state.best, rows, self._program(state.best).evaluation)
        covered, open_ = state.covered.copy(), np.flatnonzero(~state.covered)
        covered[open_] = from_words(fired[0], len(open_))
        codes = np.concatenate([state.codes[:-1], state.best])
        return state._replace(codes=codes, covered=covered)

    def doubted(self, state: Growth) -> Growth:
        return self.start()._replace(rng=state.rng, number=state.number, effort=state.effort)

    def validated(self, state: Growth, fresh: Growth) -> Growth:
        validate_genomes(state.population, self.grammar, RULE_NODES)
        validate_genomes(pack([state.codes]), self.grammar, MAX_GROWN_NODES + RULE_NODES)
        if len(state.best) or state.best_error < 0:
            validate_genomes(pack([state.best]), self.grammar, RULE_NODES)
        return state

    def spent(self, state: Growth) -> dict[str, int]:
        return {"generations": state.number}

    def exhausted(self, state: Growth) -> bool:
        return super().exhausted(state) or len(state.codes) > MAX_GROWN_NODES

    def _program(self, codes: Array) -> TeleoProgram:
        return TeleoProgram(codes, self.goal, "tr", self.settings.unpile)

    def program(self, state: Growth) -> TeleoProgram:
        return self._program(state.codes)

    def conclude(self, state: Growth, map_: Map) -> Conclusion:
        return hand_over(self.program(state), self.settings, map_)


@kernel
def _count(
    candidates: Packed, values: Array, sound: Array, circuit: Circuit, counts: Array
) -> None:
    """For each one-rule program, the states in which it fires soundly, and those where not.

    `values` is [value, row], so that a gate is one pass over adjacent words.
    """
    for index in range(len(counts)):
        if wire_up(candidates.codes[span(candidates, index)], len(sound) - 1, circuit):
            rule = circuit.rules[0]
            for gate in circuit.gates[rule.first_gate : rule.end_gate]:
                output, left, right = values[gate.output], values[gate.left], values[gate.right]
                left_flip, right_flip = gate.left_flip, gate.right_flip
                for row in range(len(output)):
                    output[row] = (left[row] ^ left_flip) & (right[row] ^ right_flip)
            true, good = values[rule.value], sound[rule.block, rule.target]
            fires = sound_fires = 0
            for row in range(len(true)):
                firing = values[TRUE, row] & (true[row] ^ rule.flip)
                fires += count_bits(firing)
                sound_fires += count_bits(firing & good[row])
            counts[index, 0], counts[index, 1] = sound_fires, fires - sound_fires
