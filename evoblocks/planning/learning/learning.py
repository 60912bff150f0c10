"""Evolve a policy from nothing: until it solves the training problems, then for short plans."""

import itertools
import random
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from evoblocks.core.chance import new_seed, stream
from evoblocks.core.kernel import Array
from evoblocks.core.mapping import Map
from evoblocks.core.settings import lists_settings
from evoblocks.core.stored import require, stored, within_range
from evoblocks.planning.language.case import UNSOLVED
from evoblocks.planning.language.program import Policy
from evoblocks.planning.language.rules import Rules, decode, encode, size_of
from evoblocks.planning.learning import tasks
from evoblocks.planning.learning.course import ORDERS, course_of
from evoblocks.planning.learning.tasks import TAX, Graded, Score
from evoblocks.planning.learning.training import NEVER, Training
from evoblocks.planning.settings import DomainSettings
from evoblocks.rules.operators import NULL
from evoblocks.rules.packed import pack, validate_genomes
from evoblocks.rules.sexpression import MAX_NODES
from evoblocks.search.experiment import Conclusion, Experiment, Step
from evoblocks.search.selection import lexicase

FIRST_CASES, POLISHING_CASES = 8, 16
STONES = 16  # cases of one goal, taken up when the leader solves nothing
BROOD = 25  # parents in a task
REVIEW_EVERY = 10  # generations, while the leader fails some of its cases
PATIENCE = 20  # so many generations with no gain, and a quarter of all so far, bring a restart


@stored("DomainGeneration", growing="population errors cases best")
class Generation(NamedTuple):
    rng: Array
    population: Array  # the codes of one tree after another
    errors: Array  # for each of those, two for each case
    cases: Array
    best: Array
    files: int  # a hash of the domain and the problems
    best_failures: int = NEVER
    best_cost: float = 0.0
    number: int = 0
    effort: int = 0
    reviewed: int = 0  # the generation of the last review
    fewest_failures: int = NEVER  # since the population started
    gained: int = 0  # the generation in which that last fell
    solved: bool = False


@lists_settings(DomainSettings)
class DomainLearning(Experiment[Generation]):
    """Evolves a T-R policy for a PDDL domain. Raises InputError if a file is refused."""

    settings: DomainSettings
    command = "tr_gp"

    def __init__(self, settings: DomainSettings) -> None:
        self.settings, self.training = settings, Training(settings)
        self.vocabulary, self._parcel = self.training.vocabulary, self.training.parcel
        self._all, self._versions = self.training.all, self.training.versions

    def start(self) -> Generation:
        nothing = encode((), self.vocabulary)
        empty = np.zeros(0, np.int64)
        state = Generation(
            stream(self.settings.seed), nothing, empty, empty, nothing, self.training.fingerprint
        )
        return self._holding(state, *self._afresh())

    def _afresh(self) -> tuple[list[Graded], list[int]]:
        stride = self._versions * (2 if len(self.training.files) > 4 * FIRST_CASES else 1)
        cases = sorted({stride * n % len(self._all) + n % ORDERS for n in range(FIRST_CASES)})
        return [tasks.graded(course_of(self._parcel), (), cases)], cases

    def _holding(self, state: Generation, population: list[Graded], cases: list[int]) -> Generation:
        return state._replace(
            population=np.concatenate([encode(each.rules, self.vocabulary) for each in population]),
            errors=np.array([each.errors for each in population], np.int64).ravel(),
            cases=np.array(cases, np.int64),
        )

    def advance(self, state: Generation, map_: Map) -> Step[Generation]:
        state = state._replace(rng=state.rng.copy(), number=state.number + 1)
        population, cases = self._next_population(state, map_), state.cases.tolist()
        state = state._replace(effort=state.effort + self.settings.population)
        population.sort(key=lambda each: _rank(each, state.solved))
        errors = np.array([each.errors[::2] for each in population])
        hits = (errors < UNSOLVED).sum(axis=1)
        distances = np.where(errors < UNSOLVED, 0, errors % UNSOLVED).mean(axis=1)
        row = {
            "generation": state.number,
            "effort": state.effort,
            "best": float(distances[0]),
            "mean": float(distances.mean()),
            "hits": int(hits[0]),
            "mean_hits": float(hits.mean()),
            "size": size_of(population[0].rules),
        }
        due = state.number == 1 or state.number - state.reviewed >= REVIEW_EVERY
        if state.solved:
            state = self._review_polished(state, population, cases, map_)
        elif hits[0] == len(cases) or due:
            state = self._review(state._replace(reviewed=state.number), population, cases, map_)
        else:
            state = self._holding(state, population, cases)
        moves = state.best_cost / len(self._all) if state.solved else np.nan
        return Step(state, row | {"moves": moves})

    def _next_population(self, state: Generation, map_: Map) -> list[Graded]:
        """The leader, the parents that lexicase selects, and their children."""
        trees = _trees(state.population)
        errors = state.errors.reshape(len(trees), -1)
        # Until all is solved, one plan is as good as another.
        counted = errors if state.solved else np.where(errors < UNSOLVED, 0, errors)
        sizes = np.array([len(tree) for tree in trees])
        pairs = lexicase(counted, sizes, 2 * self.settings.population, state.rng).reshape(-1, 2)
        chosen = {
            number: Graded(decode(trees[number], self.vocabulary), errors[number].tolist())
            for number in {0, *pairs.ravel().tolist()}
        }
        parents = [(chosen[mother], chosen[father].rules) for mother, father in pairs.tolist()]
        cases, polishing = state.cases.tolist(), state.solved
        broods = [
            tasks.Brood(
                self._parcel, cases, parents[at : at + BROOD], polishing, new_seed(state.rng)
            )
            for at in range(0, len(parents), BROOD)
        ]
        children = itertools.chain(*map_(tasks.breed, broods))
        everyone = [*children, *(parent for parent, _ in parents), chosen[0]]
        return list({each.rules: each for each in everyone}.values())

    def _review(
        self, state: Generation, population: list[Graded], cases: list[int], map_: Map
    ) -> Generation:
        """Score the leader on every case, and take up some that it fails."""
        chance, leader = random.Random(new_seed(state.rng)), population[0]
        score = self.training.score(leader.rules, map_)
        if not score.failed:
            rules, score = self.training.pruned(leader.rules, score)
            state = self._crowned(state, rules, score)._replace(solved=True, gained=state.number)
            larger = self._all[len(self._all) // 4 :]
            cases = chance.sample(larger, min(POLISHING_CASES, self.settings.cases, len(larger)))
            return self._holding(
                state, [tasks.graded(course_of(self._parcel), rules, cases)], cases
            )
        state = self._crowned(state, leader.rules, score)
        if len(score.failed) < state.fewest_failures:
            state = state._replace(fewest_failures=len(score.failed), gained=state.number)
        elif state.number - state.gained >= PATIENCE + state.number // 4:
            return self._holding(state._replace(fewest_failures=NEVER), *self._afresh())
        failed = [
            c for c, error in zip(cases, leader.errors[::2], strict=True) if error >= UNSOLVED
        ]
        stones = [case for case in cases if case not in self._all]
        whole = len(cases) - len(stones)
        if len(failed) == len(cases) and not stones and state.number > 1:
            easier = self._all[: 4 * self._versions]
            taken = chance.sample(easier, min(STONES, len(easier), self.settings.cases // 2))
            return self._with_cases(state, population, cases, [len(self._all) + n for n in taken])
        if stones and 2 * len(set(failed) - set(stones)) <= whole:
            return self._with_cases(state, population, cases, [], stones)
        unsolved = len(failed)
        new = [case for case in score.failed if case not in cases]
        wanted = min(3 if not unsolved else unsolved < 4, len(new))
        taken = [new.pop(chance.randrange(min(1 + 6 * n, len(new)))) for n in range(wanted)]
        return self._with_cases(state, population, cases, taken)

    def _review_polished(
        self, state: Generation, population: list[Graded], cases: list[int], map_: Map
    ) -> Generation:
        """Score the leader and a rival. A case that fails one of them joins the others."""
        chance, taken = random.Random(new_seed(state.rng)), []
        flawless = [each.rules for each in population if max(each.errors) < UNSOLVED][:10]
        for rules in dict.fromkeys([*flawless[:1], *chance.sample(flawless, bool(flawless))]):
            score = self.training.score(rules, map_, most=0)
            taken += [case for case in score.failed[:1] if case not in taken]
            state = self._crowned(state, rules, score)
        best = tasks.graded(course_of(self._parcel), decode(state.best, self.vocabulary), cases)
        return self._with_cases(state, [*population, best], cases, taken)

    def _with_cases(
        self,
        state: Generation,
        population: list[Graded],
        cases: list[int],
        new: list[int],
        dropped: Sequence[int] = (),
    ) -> Generation:
        """To make room, the cases that the fewest fail are retired."""
        course = course_of(self._parcel)
        errors = np.array([each.errors for each in population]).reshape(len(population), -1, 2)
        failures = (errors[:, :, 0] >= UNSOLVED).sum(axis=0)
        ranked = [n for n in np.argsort(failures, kind="stable") if cases[n] not in dropped]
        kept = sorted(ranked[len(new) - self.settings.cases :])
        population = [
            Graded(rules, old[kept].ravel().tolist() + tasks.graded(course, rules, new).errors)
            for (rules, _), old in zip(population, errors, strict=True)
        ]
        population.sort(key=lambda each: _rank(each, state.solved))
        return self._holding(state, population, [*(cases[each] for each in kept), *new])

    def _crowned(self, state: Generation, rules: Rules, score: Score) -> Generation:
        if (len(score.failed), score.cost) >= (state.best_failures, state.best_cost):
            return state
        best = encode(rules, self.vocabulary)
        return state._replace(best=best, best_failures=len(score.failed), best_cost=score.cost)

    def spent(self, state: Generation) -> dict[str, int]:
        return {"generations": state.number}

    def finished(self, state: Generation) -> bool:
        return state.solved and state.number - state.gained >= self.settings.polish

    def program(self, state: Generation) -> Policy:
        return Policy(state.best, self.vocabulary)

    def conclude(self, state: Generation, map_: Map) -> Conclusion:
        return self.training.conclusion(decode(state.best, self.vocabulary), state.solved, map_)

    def doubted(self, state: Generation) -> Generation:
        return state._replace(solved=False, best_failures=NEVER, fewest_failures=NEVER)

    def validated(self, state: Generation, fresh: Generation) -> Generation:
        self.training.refuse_changes(state.files)
        grammar, trees = self.vocabulary.grammar, _trees(state.population)
        require(len(state.cases) and len(trees) and state.population[-1] == NULL, "population")
        require(len(state.errors) == 2 * len(state.cases) * len(trees), "errors")
        within_range(state.cases, 0, 2 * len(self._all) - 1, "case")
        validate_genomes(pack([*trees, state.best]), grammar, MAX_NODES)
        return state


def _trees(codes: Array) -> list[Array]:
    return np.split(codes, np.flatnonzero(codes == NULL) + 1)[:-1]


def _rank(graded: Graded, polishing: bool) -> tuple[int, float]:
    failures = [error - UNSOLVED for error in graded.errors if error >= UNSOLVED]
    steps = sum(error for error in graded.errors if error < UNSOLVED) if polishing else 0
    return len(failures), (sum(failures) + steps + 1) * (1 + TAX * size_of(graded.rules))
