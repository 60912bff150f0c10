"""Evolve a policy from nothing: until it passes an exam, and then for cheap plans."""

import itertools
import random
from collections.abc import Sequence
from typing import Any

import numpy as np

from evoblocks.core.chance import new_seed, stream
from evoblocks.core.kernel import Array
from evoblocks.core.mapping import Map
from evoblocks.core.settings import lists_settings
from evoblocks.core.stored import like, require, within_range
from evoblocks.planning.language.reading import PolicyText
from evoblocks.planning.language.rules import Rules, size_of
from evoblocks.planning.language.trees import encode
from evoblocks.planning.learning import grading
from evoblocks.planning.learning.case import UNSOLVED
from evoblocks.planning.learning.conclusion import concluded
from evoblocks.planning.learning.course import ORDERS, course_of
from evoblocks.planning.learning.generation import (
    DomainGeneration,
    graduated,
    sent_back,
    unsolved,
    with_best,
)
from evoblocks.planning.learning.grading import TAX, DomainEditor, graded
from evoblocks.planning.learning.training import NEVER, Training
from evoblocks.planning.program import DomainPolicy
from evoblocks.planning.settings import DomainLearningSettings
from evoblocks.rules.packed import Packed, pack, validate_genomes
from evoblocks.rules.sexpression import MAX_NODES
from evoblocks.search.aimed import AimedEvolution
from evoblocks.search.evolution import Scores
from evoblocks.search.experiment import Conclusion, Experiment, Row, Step

FIRST_CASES, POLISHING_CASES = 8, 16
SINGLE_GOAL_CASES = 16  # taken up when the leader solves nothing
SAMPLED = 7  # one case in so many
REVIEW_EVERY = 10  # generations, while the leader fails some of its cases
PARENTS_KEPT = 10  # besides a policy that has failed an exam
PATIENCE = 20  # so many generations with no gain, and a quarter of all so far, bring a restart


Graded = tuple[DomainGeneration, Scores]  # a state, and the scores of its population on its cases


@lists_settings(DomainLearningSettings)
class DomainLearning(AimedEvolution[DomainGeneration], Experiment[DomainGeneration]):
    """Evolves a T-R policy for a PDDL domain. Raises InputError if a file is refused."""

    settings: DomainLearningSettings
    command = "tr_gp"
    task_size = 25

    def __init__(self, settings: DomainLearningSettings) -> None:
        self.settings, self.training, self.parents = (
            settings,
            Training(settings),
            settings.population,
        )
        self.vocabulary, self._parcel = self.training.vocabulary, self.training.parcel
        self._all, self._versions = self.training.all, self.training.versions
        self._given: list[Array] = []  # the program to start from, if there is one
        if start := settings.start_from:
            codes = PolicyText.of(start["text"], start["file"]).codes(self.vocabulary)
            self._given.append(codes)
            self.start_program = DomainPolicy(codes, self.vocabulary)
        self.breeder = self.training.breeder()
        self.pset, self.toolbox = self.breeder.pset, self.breeder.toolbox

    def start(self) -> DomainGeneration:
        first, rng = self._given or [encode((), self.vocabulary)], stream(self.settings.seed)
        parents = self.first_parents(first, rng)
        return DomainGeneration(
            rng, parents, self._first_cases(), first[0], self.training.fingerprint
        )

    def _first_cases(self) -> Array:
        stride = self._versions * (2 if len(self.training.files) > 4 * FIRST_CASES else 1)
        places = (stride * n % len(self._all) + n % ORDERS for n in range(len(self._all)))
        course = course_of(self._parcel)
        possible = (n for n in itertools.chain(places, self._all) if not course.has_no_plan(n))
        return np.unique(list(itertools.islice(possible, FIRST_CASES)))

    def advance(self, state: DomainGeneration, map_: Map) -> Step[DomainGeneration]:
        return self.generation(state, map_)

    def editor(self, state: DomainGeneration) -> DomainEditor:
        return DomainEditor(self._parcel, state.cases.tolist(), state.solved)

    def _rules(self, genome: Array) -> Rules:
        return course_of(self._parcel).decoded(genome.tobytes())

    def scores_of(self, state: DomainGeneration, grades: Array, work: int = 0) -> Scores:
        """A program's total is its rank: by failures, and then by its cost with a tax on size."""
        failing = grades >= UNSOLVED
        costs = np.where(failing, grades - UNSOLVED, grades * state.solved).sum(axis=1) + 1
        sizes = np.array([size_of(self._rules(each)) for each in state.population.unpack()])
        keys = np.column_stack([failing.sum(axis=1), costs * (1 + TAX * sizes)])
        ranks = np.unique(keys, axis=0, return_inverse=True)[1].ravel()
        return Scores(grades, ranks, (~failing[:, ::2]).sum(axis=1), self.settings.population)

    def selection_errors(self, state: DomainGeneration, scores: Scores) -> Array:
        """Until all is solved, one plan is as good as another."""
        return (
            scores.errors if state.solved else np.where(scores.errors < UNSOLVED, 0, scores.errors)
        )

    def reviewed(
        self, state: DomainGeneration, scores: Scores, map_: Map
    ) -> tuple[DomainGeneration, Scores, Row]:
        errors, leader = scores.errors[:, ::2], int(scores.totals.argmin())
        distances = np.where(errors < UNSOLVED, 0, errors % UNSOLVED).mean(axis=1)
        row = {
            "best": float(distances[leader]),
            "mean": float(distances.mean()),
            "hits": int(scores.hits[leader]),
            "mean_hits": float(scores.hits.mean()),
            "size": size_of(self._rules(state.population.genome(leader))),
        }
        due = state.number == 1 or state.number - state.reviewed >= REVIEW_EVERY
        if state.solved:
            state, scores = self._review_polished(state, scores, map_)
        elif scores.hits[leader] == len(state.cases) or due:
            state, scores = self._review(state._replace(reviewed=state.number), scores, map_)
        moves = state.best_cost / (len(self._all) + len(state.extra)) if state.solved else np.nan
        return state, scores, row | {"moves": moves}

    def _holding(self, state: DomainGeneration, population: Packed, cases: Sequence[int]) -> Graded:
        course = course_of(self._parcel)
        grades = [graded(course, self._rules(each), cases) for each in population.unpack()]
        state = state._replace(population=population, cases=np.array(cases, np.int64))
        return state, self.scores_of(state, np.array(grades))

    def _review(self, state: DomainGeneration, scores: Scores, map_: Map) -> Graded:
        """Score the leader on every case, and take up some that it fails."""
        chance, cases = random.Random(new_seed(state.rng)), state.cases.tolist()
        leader = int(scores.totals.argmin())
        if self._given and state.number == 1:
            state, scores, leader = self._with_given(state, scores, leader, map_)
        rules = self._rules(state.population.genome(leader))
        score = self.training.score(rules, state.extra.tolist(), map_)
        if not score.failed:
            if state.exams:  # what an exam found was probably hidden by tests that do no work
                rules = self.training.plainest(rules, [*state.extra.tolist(), *self._all])
            marks = self.training.exam(rules, state.exams, state.extra.tolist(), map_)
            if not marks.failed:
                return self._graduated(state, rules, marks.solved, chance)
            state, score = sent_back(state, self.training, rules, marks.failed, self._given, map_)
            order = np.argsort(scores.totals, kind="stable")[:PARENTS_KEPT]
            genomes = [encode(rules, self.vocabulary), *map(state.population.genome, order)]
            (state, scores), leader = self._holding(state, pack(genomes), cases), 0
        state = with_best(state, self.training, rules, score)
        if len(score.failed) < state.fewest_failures:
            state = state._replace(fewest_failures=len(score.failed), gained=state.number)
        elif state.number - state.gained >= PATIENCE + state.number // 4:
            parents = self.first_parents([encode((), self.vocabulary), *self._given], state.rng)
            hardest = self._by_size([case for case in score.failed if case not in self._all])[:2]
            cases = [*hardest, *self._first_cases().tolist()][: self.settings.cases]
            return self._holding(state._replace(fewest_failures=NEVER), parents, cases)
        failed = state.cases[scores.errors[leader, ::2] >= UNSOLVED].tolist()
        single_goal = [case for case in cases if case - len(self._all) in self._all]
        whole = len(cases) - len(single_goal)
        if len(failed) == len(cases) and not single_goal and state.number > 1:
            possible = itertools.filterfalse(course_of(self._parcel).has_no_plan, self._all)
            easier = list(itertools.islice(possible, 4 * self._versions))
            count = min(SINGLE_GOAL_CASES, len(easier), self.settings.cases // 2)
            return self._with_cases(
                state, scores, [len(self._all) + n for n in chance.sample(easier, count)]
            )
        if single_goal and 2 * len(set(failed) - set(single_goal)) <= whole:
            return self._with_cases(state, scores, [], single_goal)
        new = self._by_size([case for case in score.failed if case not in cases])
        wanted = min(3 if not failed else len(failed) < 4, len(new))
        taken = [new.pop(chance.randrange(min(1 + 6 * n, len(new)))) for n in range(wanted)]
        return self._with_cases(state, scores, taken)

    def _with_given(
        self, state: DomainGeneration, scores: Scores, leader: int, map_: Map
    ) -> tuple[DomainGeneration, Scores, int]:
        """The program to start from leads if it fails fewer of all the cases.

        Its children do as well on the first few cases, but may have lost the rules for others.
        """
        pair = [self._given[0], state.population.genome(leader)]
        for rules in map(self._rules, pair):
            score = self.training.score(rules, state.extra.tolist(), map_)
            state = with_best(state, self.training, rules, score)
        return *self._holding(state, pack([state.best, *pair]), state.cases.tolist()), 0

    def _by_size(self, cases: list[int]) -> list[int]:
        course = course_of(self._parcel)
        return sorted(cases, key=lambda case: (case not in self._all, len(course[case].names)))

    def _graduated(
        self, state: DomainGeneration, rules: Rules, solved: list[int], chance: random.Random
    ) -> Graded:
        """Polishing starts, from these rules alone and on some of the larger cases."""
        state, course = graduated(state, self.training, rules, solved), course_of(self._parcel)
        larger = [n for n in self._all[len(self._all) // 4 :] if not course.has_no_plan(n)]
        count = min(POLISHING_CASES, self.settings.cases, len(larger))
        cases = chance.sample(larger, count) or state.cases.tolist()
        return self._holding(state, pack([state.best]), cases)

    def _last_exam(self, state: DomainGeneration, scores: Scores, map_: Map) -> Graded:
        """Polishing may have lost something that no case shows, so there is a new exam."""
        extra = state.extra.tolist()
        rules, score = self.training.pruned(self._rules(state.best), extra)
        state = with_best(state._replace(best_failures=NEVER), self.training, rules, score)
        if not (failed := self.training.exam(rules, state.exams, extra, map_).failed):
            return state._replace(passed=True), scores
        population = pack([state.best, state.graduate, *state.population.unpack()[:PARENTS_KEPT]])
        state, _ = sent_back(state, self.training, rules, failed, self._given, map_)
        cases = [*self._by_size(failed)[:3], *state.cases.tolist()][: self.settings.cases]
        return self._holding(state, population, cases)

    def _review_polished(self, state: DomainGeneration, scores: Scores, map_: Map) -> Graded:
        """Score the leader and a rival. A case that fails one of them joins the others."""
        if state.polished >= self.settings.polish:
            return self._last_exam(state, scores, map_)
        state = state._replace(polished=state.polished + 1)
        chance, taken = random.Random(new_seed(state.rng)), list[int]()
        genomes, order = state.population.unpack(), np.argsort(scores.totals, kind="stable")
        flawless = [
            self._rules(genomes[n]) for n in order[:10] if scores.hits[n] == len(state.cases)
        ]
        for rules in dict.fromkeys([*flawless[:1], *chance.sample(flawless, bool(flawless))]):
            if not self._may_be_best(state, rules):
                continue
            score = self.training.score(rules, state.extra.tolist(), map_, most=0)
            taken += [case for case in score.failed[:1] if case not in taken]
            state = with_best(state, self.training, rules, score)
        best = graded(course_of(self._parcel), self._rules(state.best), state.cases.tolist())
        state = state._replace(population=pack([*genomes, state.best]))
        return self._with_cases(
            state, scores._replace(errors=np.vstack([scores.errors, best])), taken
        )

    def _may_be_best(self, state: DomainGeneration, rules: Rules) -> bool:
        """A sample of the cases spares most rivals a trial on all of them."""
        sample = [*self._all, *state.extra.tolist()][state.number % SAMPLED :: SAMPLED]
        rival, best = (
            grading.score((self._parcel, each, sample, 0))
            for each in (rules, self._rules(state.best))
        )
        return rival.cost < best.cost or bool(rival.failed)

    def _with_cases(
        self, state: DomainGeneration, scores: Scores, new: list[int], dropped: Sequence[int] = ()
    ) -> Graded:
        """To make room, the cases that the fewest fail are retired."""
        course, cases, genomes = course_of(self._parcel), state.cases, state.population.unpack()
        errors = scores.errors.reshape(len(genomes), -1, 2)
        failures = (errors[:, :, 0] >= UNSOLVED).sum(axis=0)
        ranked = [n for n in np.argsort(failures, kind="stable") if cases[n] not in dropped]
        kept = sorted(ranked[len(new) - self.settings.cases :])
        grades = [
            old[kept].ravel().tolist() + graded(course, self._rules(genome), new)
            for genome, old in zip(genomes, errors, strict=True)
        ]
        state = state._replace(cases=np.array([*cases[kept], *new], np.int64))
        return state, self.scores_of(state, np.array(grades))

    def spent(self, state: DomainGeneration) -> dict[str, int]:
        return {"generations": state.number}

    def finished(self, state: DomainGeneration) -> bool:
        return state.passed

    def program(self, state: DomainGeneration) -> DomainPolicy:
        return DomainPolicy(state.best, self.vocabulary)

    def conclude(self, state: DomainGeneration, map_: Map) -> Conclusion:
        policies = [self._rules(state.best)]
        policies += [self._rules(state.graduate)] * (state.solved and not state.passed)
        given = self._rules(self._given[0]) if self._given else None
        return concluded(self.training, policies, state.exams, state.extra.tolist(), map_, given)

    def doubted(self, state: DomainGeneration) -> DomainGeneration:
        return unsolved(state)

    def restore(self, saved: Any) -> DomainGeneration:
        """A population from format 2 may have any number of programs."""
        fresh = self.start()
        any_number = fresh.population._replace(starts=np.zeros(0, np.int64))
        return self.validated(like(saved, fresh._replace(population=any_number)), fresh)

    def validated(self, state: DomainGeneration, fresh: DomainGeneration) -> DomainGeneration:
        self.training.refuse_changes(state.files)
        require(len(state.cases) and len(state.population.starts) > 1, "population")
        within_range(state.extra, 2 * len(self._all), NEVER, "case")
        within_range(np.setdiff1d(state.cases, state.extra), 0, 2 * len(self._all) - 1, "case")
        for population in (state.population, pack([state.best]), pack([state.graduate])):
            validate_genomes(population, self.vocabulary.grammar, MAX_NODES)
        return state
