"""One run of DEAP's CMA-ES on the numbers of one program, a turn at a time.

CMA-ES keeps a normal distribution over the numbers. In each generation it draws some programs from
it, plays them all on the same fresh episodes, and moves the distribution toward the better ones.
"""

import math
from typing import NamedTuple

import numpy as np
from deap import cma

from evoblocks.core.kernel import Array
from evoblocks.core.mapping import one_thread_at_a_time
from evoblocks.core.numpy_seed import seeding_numpy
from evoblocks.core.stored import require, stored
from evoblocks.search.task import START_STEPS
from evoblocks.search.world import RETURN, STEPS
from evoblocks.worlds.features import Schema
from evoblocks.worlds.language.rules import (
    Rules,
    WeightedSum,
    closed,
    distance_between,
    rules_in,
    table_of,
    terms_of,
    validate_table,
    with_fewer_rules,
)
from evoblocks.worlds.language.sums import FINEST, TEST, Rounding, values_of, with_fewer_terms
from evoblocks.worlds.language.task import EpisodePlayer, FeatureTask, Trace
from evoblocks.worlds.tuning.constants import Constants

SHORTEST_TRY = 70  # steps: a candidate plays several episodes if they are shorter
MEMORY = 0.7  # the weight of earlier turns in the features' means and spreads
SHORTLIST = 10  # of the programs with one term less, those that are played
KEPT_ROWS = 2000
MEASURING, FEWEST_MEASURED = 1 / 8, 3  # the share of a turn that measures its result; episodes


@stored("Tuner")
class Tuner(NamedTuple):
    table: Array = np.zeros(0)  # the program at the centre of the distribution
    means: Array = np.zeros(0)  # of the features, in the episodes that it has played
    spreads: Array = np.zeros(0)
    sigma: float = 1.0  # this and the next three are DEAP's
    covariance: Array = np.zeros(0)  # its rows, end to end
    paths: Array = np.zeros(0)
    updates: int = 0
    horizon: int = 0  # the steps of an episode that it trains on; 0 is all
    step_cost: float = 0.0  # taken from each step's reward while it trains
    episodes: int = 1  # that each candidate plays
    length: float = 0.0  # of a training episode, lately
    most_terms: int = 0  # that it must get down to; 0 is no limit
    returns: Array = np.zeros(0)  # of its program after each turn, on the same whole episodes
    lengths: Array = np.zeros(0)  # the mean steps in those
    waits_since: int = 0  # the turn in which it was last given more time
    last_round: int = 0
    scouts: bool = False  # it began afresh while others were close, and has yet to catch them up


def validate_tuner(tuner: Tuner, schema: Schema) -> None:
    validate_table(tuner.table, schema)
    if not (rules := rules_in(tuner.table)):
        return
    require(closed(rules) == rules, "last rule")
    require(len(tuner.means) == len(tuner.spreads) == len(schema.features), "spread")
    require(np.all(tuner.spreads > 0) and tuner.sigma > 0 and tuner.episodes, "spread")
    count = len(Constants(rules, schema, tuner.means, tuner.spreads))
    require(len(tuner.covariance) == count**2 and len(tuner.paths) == 2 * count, "covariance")
    require(len(tuner.returns) == len(tuner.lengths), "history")
    require(all(np.isfinite(each).all() for each in tuner), "number in a tuner")


def centred_on(tuner: Tuner, rules: Rules, schema: Schema, boldness: float, rows: Array) -> Tuner:
    """With a new distribution around these rules.

    `boldness` is how far a draw moves each sum, as a share of that sum's own size. One large
    term may hide a fine balance of the others, so a test's size is its usual value in the `rows`.
    """
    constants, scales = Constants(rules, schema, tuner.means, tuner.spreads), [np.zeros(0)]
    vector = constants.vector()
    for site, part in zip(constants.sites, constants.by_site(vector), strict=False):
        size = float(np.linalg.norm(part[:-1]))
        if site.part == TEST:
            part /= size or 1.0  # in place, since a test means the same at any scale
        size = _usual_size(site.total, size, rows) if site.part == TEST else max(size, 1.0)
        scales.append(np.full(len(part), size / math.sqrt(len(part))))
    return tuner._replace(
        table=table_of(constants.rules(vector) if len(vector) else rules),
        sigma=boldness,
        covariance=np.diag(np.concatenate(scales) ** 2).ravel(),
        paths=np.zeros(2 * len(vector)),
        updates=0,
    )


def _usual_size(total: WeightedSum, norm: float, rows: Array) -> float:
    if not (norm and len(rows)):  # a test that a layout chose should not be lost at once
        return 0.3 if norm else 1.0
    return float(np.clip(2 * np.median(np.abs(values_of(total, rows))) / norm, 0.2, 1))


class Tuned(NamedTuple):
    tuner: Tuner
    program: Array  # a table, which is empty while it has too many terms
    steps: int


def tuned(
    task: FeatureTask, cases: Array, failures: Array, steps: int, seeded: tuple[Tuner, int]
) -> Tuned:
    """Train for about so many `steps`, and then play the result on the `cases`.

    Fresh episodes seldom show a rare failure, so it also trains on these known `failures`.
    """
    tuner, seed = seeded
    with one_thread_at_a_time(), seeding_numpy(seed):
        return _TunerTurn(task, tuner, failures, np.random.default_rng(seed)).run(cases, steps)


class _Draw(np.ndarray):
    fitness: tuple[float, ...]


class _TunerTurn:
    def __init__(
        self, task: FeatureTask, tuner: Tuner, failures: Array, rng: np.random.Generator
    ) -> None:
        self._task, self._schema, self._tuner, self._rng = task, task.schema, tuner, rng
        self._player, self._steps = EpisodePlayer(task, roughly=False), 0
        self._failures, self._seen = failures, list[Array]()

    def run(self, cases: Array, steps: int) -> Tuned:
        if self._excess() > 0:
            self._drop_terms(
                self._played(rules_in(self._tuner.table), cases, 0, steps * MEASURING)[1]
            )
        rules = self._trained(max(steps - self._steps, steps // 2))
        self._note_spreads()
        tuner = self._tuner
        results, rows = self._played(rules, cases, 0, steps * MEASURING)
        mean, length = results[:, [RETURN, STEPS]].mean(axis=0)
        tuner = tuner._replace(
            returns=np.append(tuner.returns, mean),
            lengths=np.append(tuner.lengths, length),
        )
        program = () if self._excess() > 0 else Rounding(rules, rows, self._schema).rounded(FINEST)
        return Tuned(tuner, table_of(program), self._steps)

    def _excess(self) -> int:
        most = self._tuner.most_terms
        return terms_of(rules_in(self._tuner.table)) - most if most else 0

    def _played(
        self, rules: Rules, cases: Array, horizon: int, enough: float = math.inf
    ) -> tuple[Array, Array]:
        """The results and the states that were met. It stops early after `enough` steps."""
        table, traces, end = table_of(rules), list[Trace](), self._steps + enough
        for case in cases.tolist():
            if self._steps < end or len(traces) < FEWEST_MEASURED:
                traces.append(self._player.trace(rules, case, table, horizon=horizon))
                self._steps += len(traces[-1].rows)
        rows = np.concatenate([trace.rows for trace in traces])
        return np.array([trace.episode for trace in traces], float), rows

    def _fitness(self, rules: Rules, cases: Array) -> tuple[float, ...]:
        results, rows = self._played(rules, cases, self._tuner.horizon)
        self._seen.append(rows[self._rng.integers(min(len(rows), 8)) :: 8])
        results[:, RETURN] -= self._tuner.step_cost * results[:, STEPS]
        return tuple(self._task.scores(results).mean(axis=0).tolist())

    def _fresh_cases(self, episodes: int) -> Array:
        repeats = max(round(SHORTEST_TRY / (START_STEPS + (self._tuner.length or SHORTEST_TRY))), 1)
        cases = self._task.cases(episodes * repeats, self._rng, training=True)
        if len(self._failures) and len(cases) > 1 and self._rng.random() < 0.75:
            cases[0] = self._rng.choice(self._failures)
        return cases

    def _trained(self, steps: int) -> Rules:
        """Where there is noise, the result is the mean of the last few centres, which has less."""
        tuner = self._tuner
        constants = Constants(rules_in(tuner.table), self._schema, tuner.means, tuner.spreads)
        if not (count := len(constants)):
            return rules_in(tuner.table)
        draws_factor = 2 if tuner.episodes >= 4 else 1  # more draws also average the noise out
        strategy = cma.Strategy(
            constants.vector(),
            tuner.sigma,
            cmatrix=tuner.covariance.reshape(count, count),
            lambda_=draws_factor * int(4 + 4.5 * math.log(count + 1)),
        )
        (strategy.pc, strategy.ps), strategy.update_count = np.split(tuner.paths, 2), tuner.updates
        centres = [strategy.centroid]
        while steps > 0 and _is_healthy(strategy):
            cases, before = self._fresh_cases(tuner.episodes // draws_factor), self._steps
            draws = strategy.generate(lambda vector: vector.view(_Draw))
            for draw in draws:
                draw.fitness = self._fitness(constants.rules(draw), cases)
            strategy.update(draws)
            centres.append(strategy.centroid)
            length = (self._steps - before) / len(draws) / len(cases)
            steps -= self._steps - before + START_STEPS * len(draws) * len(cases)
            self._tuner = tuner = tuner._replace(length=length)
        rules = constants.rules(strategy.centroid)
        self._tuner = tuner._replace(
            table=table_of(rules),
            sigma=float(strategy.sigma),
            covariance=np.array(strategy.C).ravel(),
            paths=np.append(strategy.pc, strategy.ps),
            updates=strategy.update_count,
        )
        if not _is_healthy(strategy):
            self._tuner = centred_on(self._tuner, rules, self._schema, 0.1, np.zeros(0))
        if tuner.episodes == 1:
            return rules
        return constants.rules(np.mean(centres[(len(centres) + 1) // 2 :] or centres, axis=0))

    def _note_spreads(self) -> None:
        """The program stays as it is, and its draws are scaled to the states that it now meets."""
        if not self._seen:
            return
        tuner, rows = self._tuner, np.concatenate(self._seen)[:, : len(self._tuner.means)]
        rows = np.where(np.abs(rows) < 1e100, rows, tuner.means)  # or its square is infinite
        means = MEMORY * tuner.means + (1 - MEMORY) * rows.mean(axis=0)
        squares = MEMORY * (tuner.spreads**2 + (tuner.means - means) ** 2)
        squares += (1 - MEMORY) * ((rows - means) ** 2).mean(axis=0)
        # A feature that does not vary keeps its spread, or its weight would grow without end.
        spreads = np.where(np.ptp(rows, axis=0) > 0, np.sqrt(squares), tuner.spreads)
        self._tuner = tuner._replace(means=means, spreads=spreads)

    def _drop_terms(self, rows: Array) -> None:
        """Drop the terms that are too many, over two turns. Those that change least are tried."""
        rules, schema = rules_in(self._tuner.table), self._schema
        goal = self._tuner.most_terms + (0 if len(self._tuner.returns) else self._excess() // 3)
        rows = rows[:: 1 + len(rows) // KEPT_ROWS]
        while terms_of(rules) > goal:
            shorter = [*with_fewer_terms(rules, rows, schema), *with_fewer_rules(rules)]
            shorter = [each for each in dict.fromkeys(shorter) if terms_of(each) < terms_of(rules)]
            if not shorter:
                break
            changes = [distance_between(rules, each, rows, schema) for each in shorter]
            tried = [shorter[place] for place in np.argsort(changes, kind="stable")[:SHORTLIST]]
            if min(changes) < 0.01 or terms_of(rules) > 4 * SHORTLIST:
                del tried[1:]
            while len(tried) > 1:
                fresh = self._fresh_cases(self._tuner.episodes * (1 + (len(tried) < SHORTLIST)))
                tried.sort(key=lambda each: self._fitness(each, fresh), reverse=True)
                del tried[(len(tried) + 1) // 3 :]
            rules = tried[0]
        self._tuner = centred_on(self._tuner, rules, schema, 0.2, rows)


def _is_healthy(strategy: cma.Strategy) -> bool:
    """Whether its distribution has neither collapsed nor run away, as it may on level ground."""
    widths = strategy.sigma * strategy.diagD
    return bool(1e-5 < widths.max() < 1e3 and widths.min() > 1e-6 * widths.max())
