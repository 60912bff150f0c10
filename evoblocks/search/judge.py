"""Keep the best program of a search in a user's world, and decide when the search is over.

The best program so far is the *champion*. A challenger takes its place by doing better on the
*trials*, a fixed set of cases. Since the champion was chosen on those, they flatter it, so every
decision to stop rests on an *exam* on fresh cases.
"""

import math
import random
from typing import Generic

import numpy as np

from evoblocks.core.kernel import Array
from evoblocks.core.mapping import Map
from evoblocks.search import evidence
from evoblocks.search.evidence import gains_between, standard_error
from evoblocks.search.samples import (
    FIRST_TRIALS,
    TRIALS,
    allowed_miss,
    exam_size,
    extra_count,
    trial_count,
)
from evoblocks.search.standing import Standing, has_goal, is_aimless, is_by_chance
from evoblocks.search.task import Candidate, Exam, Task, steps_in
from evoblocks.search.world import CLAIMED, RETURN, STEPS, SUCCESS

PRUNING_STEPS, MOST_OUTLIERS = 500_000, 12
# In rounds without a clear gain: before any exam, between exams, and before the return counts as
# having stopped rising.
FEW_ROUNDS, EXAM_ROUNDS, SETTLING_ROUNDS = 4, 8, 24
RULE_PRICE = 0.003  # what one more rule must earn, as a share of the champion's lead


class OverBudget(Exception):
    """An exam would take more steps than the run has left."""


class Judge(Generic[Candidate]):
    """Judges one round of a search. Afterwards, read `champion`, `standing` and `steps`.

    Args:
        task: The world and the goal.
        standing: What the last round left.
        champion: The best program so far, or None in the first round.
        rng: Draws the fresh cases.
        map_: Spreads the episodes.
    """

    def __init__(
        self,
        task: Task[Candidate],
        standing: Standing,
        champion: Candidate | None,
        rng: np.random.Generator,
        map_: Map,
    ) -> None:
        self.task, self.standing, self.rng, self.map_ = task, standing, rng, map_
        self._champion, self.steps = champion, 0

    @property
    def champion(self) -> Candidate:
        assert self._champion is not None
        return self._champion

    def _note(self, **changes: object) -> None:
        self.standing = self.standing._replace(**changes)  # type: ignore[arg-type]

    def play(
        self, program: Candidate, cases: Array, roughly: bool = False, length: float = 0
    ) -> Array:
        """`length` is the steps to expect in an episode, if that is not the champion's."""
        length = length or self.standing.length
        results = self.task.results(program, cases, self.map_, length, roughly)
        self.steps += steps_in(results)
        return results

    def begin_round(self) -> None:
        """The trials start few, so that a short run is not spent on them."""
        self._note(rounds=self.standing.rounds + 1)
        most = len(self.standing.trials) if self.standing.settled else self.most_trials
        trials, results = self.standing.trials[-most:], self.standing.results[-most:]
        more = self.task.cases(min(len(trials) or FIRST_TRIALS, most - len(trials)), self.rng)
        self._note(trials=np.concatenate([trials, more]), results=results)
        if len(more) and self._champion is not None:
            self._keep(self.champion, np.concatenate([results, self.play(self.champion, more)]))

    @property
    def most_trials(self) -> int:
        return trial_count(self.task, self.standing.length)

    def appoint(self, program: Candidate) -> None:
        """Make a program the champion, however it does."""
        self._keep(program, self.play(program, self.standing.trials))

    def _keep(self, program: Candidate, results: Array) -> None:
        self._champion, standing = program, self.standing
        self._note(results=results)
        solved = results[:, SUCCESS] > 0
        sizes = standing.trials[solved, 0]
        pays = np.column_stack([sizes, results[solved, RETURN].round(9)])
        self._note(graded=standing.graded or len(np.unique(pays, axis=0)) > len(np.unique(sizes)))
        self.notice(results)
        self._note_outliers(standing.trials, results)

    def _note_outliers(self, cases: Array, results: Array) -> None:
        """Few fresh episodes show a rare failure, so the searches need to be given its case."""
        returns, known = results[:, RETURN], self.standing.outliers
        low, high = np.quantile(returns, [0.25, 0.75])
        worst = np.argsort(returns, kind="stable")[: MOST_OUTLIERS // 2]
        new = cases[worst[returns[worst] < low - 3 * (high - low)]]
        older = known[~np.isin(known[:, 1], new[:, 1])]
        self._note(outliers=np.concatenate([new, older])[:MOST_OUTLIERS])

    def notice(self, results: Array) -> None:
        """Learn from any episodes whether the world has a goal."""
        self._note(
            any_success=self.standing.any_success or bool(results[:, SUCCESS].any()),
            any_claim=self.standing.any_claim or bool(results[:, CLAIMED].any()),
        )

    def challenge(self, program: Candidate) -> bool:
        """Let a program take the champion's place if it does better, and say whether it did."""
        if self._champion is None:
            self.appoint(program)
            return True
        if program == self.champion or (results := self._on_trials(program)) is None:
            return False
        task, standing = self.task, self.standing
        gains = gains_between(task.scores(results), task.scores(standing.results))
        if task.size(program) > task.size(self.champion) and not self._earns(program, gains):
            return False
        if standing.refining and not self._wins_afresh(program):
            return False
        never_lost = gains.any() and not (gains[:, : task.return_column + 1] < 0).any()
        if standing.refining or never_lost or evidence.is_clearly_better(gains, 2):
            self._note(gained_in=standing.rounds)
        both = (results[:, SUCCESS] * standing.results[:, SUCCESS]) > 0
        self._note(graded=standing.graded or bool(gains[both, task.return_column].any()))
        self._note(exhausted=False)
        self._keep(program, results)
        return True

    def _on_trials(self, program: Candidate) -> Array | None:
        """Its results, if it wins. It plays the champion's worst trials first, and stops early."""
        task, trials = self.task, self.standing.trials
        old, results = task.scores(self.standing.results), self.standing.results.copy()
        smaller = task.size(program) < task.size(self.champion)
        worst = np.lexsort(old.T[::-1])[:3]
        # In a fixed order, a champion that was lucky on the first few would stop every challenger.
        rest = self.rng.permutation(np.setdiff1d(np.arange(len(old)), worst))
        order, done, length = np.concatenate([worst, rest]), 0, 0.0
        for end in sorted({min(each, len(old)) for each in (3, 10, 25, 60, 120, len(old))}):
            results[order[done:end]] = self.play(program, trials[order[done:end]], True, length)
            gains, done = gains_between(task.scores(results), old), end
            length = float(results[order[:end], STEPS].mean())
            if end in (3, len(old)):
                if not (evidence.is_ahead(gains) or (smaller and not gains.sum(axis=0).any())):
                    return None
            elif _is_hopeless(gains[order[3:end]]):
                return None
            elif end == 10 and not self.standing.settled:
                most = trial_count(task, length)
                if 1.3 * most < len(trials):  # its episodes are far longer than the champion's
                    self._note(trials=trials[:most], results=self.standing.results[:most])
                    return self._on_trials(program)
        return results

    def _earns(self, program: Candidate, gains: Array) -> bool:
        """Whether a larger program is worth its size, where only the return is at stake."""
        if self._is_short_of_goal() or gains[:, : self.task.return_column].any():
            return True
        extra = min(len(program) - len(self.champion), 20)  # type: ignore[arg-type]
        gain = gains[:, self.task.return_column].mean()
        return gain >= extra * RULE_PRICE * self.standing.lead and evidence.is_measurably_worse(
            -gains
        )

    def _wins_afresh(self, program: Candidate) -> bool:
        """Whether the champion is measurably worse than `program` on fresh cases too."""
        task, most, parts = self.task, exam_size(self.task, self.standing), list[Array]()
        while (played := sum(map(len, parts))) < most:
            cases = task.cases(min(max(3 * played, TRIALS // 2), most - played), self.rng)
            old, new, steps = task.paired_results(
                self.champion, program, cases, self.map_, self.standing.length
            )
            self.steps += steps
            parts.append(gains_between(task.scores(new), task.scores(old)))
            gains = np.concatenate(parts)
            if evidence.is_clearly_better(gains, 3) or evidence.is_ahead(-gains):
                break
        return evidence.is_measurably_worse(-gains)

    def _is_short_of_goal(self) -> bool:
        """Whether the champion lacks something that a search may yet find after a long wait."""
        task, standing = self.task, self.standing
        if has_goal(task, standing):
            return task.goal.target_return is not None or not task.meets_goal(standing.results, 0)
        solved, returns = standing.results[:, SUCCESS] > 0, standing.results[:, RETURN]
        if task.goal.exists and solved.any():
            # The world only says when an episode is over. Its good endings look like a goal.
            return not solved.all() and returns[~solved].max() < returns[solved].min()
        return standing.rounds > FEW_ROUNDS and not standing.lead

    def end_round(self) -> None:
        if self.standing.rounds == FEW_ROUNDS:
            self._measure_lead()

    def _measure_lead(self) -> None:
        """It is 0 if some blind policy does as well. Otherwise it is at least its own noise."""
        standing, leads = self.standing, [math.inf]
        if self.task.goal.target_return is not None or not self.task.blind:
            return
        count = int(np.clip(4000 / standing.length, 16, TRIALS))
        for policy in self.task.blind:
            blind = self.play(policy, standing.trials[:count], roughly=True)
            gains = gains_between(standing.results[:count, RETURN], blind[:, RETURN])
            noise = 2 * standard_error(gains)
            leads.append(max(gains.mean(), noise) if gains.mean() + noise > 0 else 0.0)
        self._note(lead=float(min(leads)))

    @property
    def exam_is_due(self) -> bool:
        task, standing = self.task, self.standing
        idle, since = standing.idle, standing.rounds - standing.examined_in
        if standing.settled or not since or self._champion is None:
            return False
        if task.goal.target_return is not None:
            # The longer that nothing better turns up, the less the trials need to show.
            waited = min(idle, since, FEW_ROUNDS) / FEW_ROUNDS
            errors = 2 - waited * (2 + allowed_miss(task, standing))
            if task.meets_goal(standing.results, errors):
                return True
        if self._is_short_of_goal():
            # The searches' own aimed edits do what an exam would, unless noise hides their gains.
            may_help = is_by_chance(task) or task.on_return or is_aimless(task, standing)
            return may_help and min(idle, since) >= max(SETTLING_ROUNDS, idle / 2)
        if standing.exhausted:
            return idle >= self._settling_rounds()
        if standing.exam_gained:
            return True
        return idle >= FEW_ROUNDS and since >= min(EXAM_ROUNDS, self._settling_rounds())

    def _settling_rounds(self) -> int:
        """Where every episode succeeds and all successes pay alike, nothing is left to gain."""
        standing = self.standing
        if self.task.goal.exists and standing.results[:, SUCCESS].all() and not standing.graded:
            return FEW_ROUNDS
        return max(SETTLING_ROUNDS, standing.gained_in // 2)

    def sit(self, program: Candidate, allowance: float) -> tuple[Array, Exam[Candidate]]:
        """Play a program on fresh cases. Raises OverBudget if that would take over `allowance`."""
        count, length = exam_size(self.task, self.standing), self.standing.length
        cases = self.task.cases(count, self.rng)
        if len(cases) * length > allowance:
            raise OverBudget
        (exam := self.task.exam(program, cases, self.map_, length)).negligible = self.negligible
        return cases, exam

    def passes(self, exam: Exam[Candidate], allowance: float) -> bool:
        """Whether its program meets the goal. If that is in doubt, it plays more episodes.

        That second look counts as another exam, so its test is stricter.
        """
        task, results, failed = self.task, exam.results, self.standing.failed_exams
        if task.meets_goal(results, evidence.errors_after(failed)):
            return True
        errors, length = evidence.errors_after(failed + 1), float(results[:, STEPS].mean())
        if not (count := extra_count(task, results, errors)):
            return False
        if exam.steps + count * length > allowance:
            raise OverBudget
        more = task.results(exam.program, cases := task.cases(count, self.rng), self.map_, length)
        exam.steps += steps_in(more)
        self._note(failed_exams=failed + 1)
        self._note_outliers(cases, more)
        return task.meets_goal(np.concatenate([results, more]), errors)

    @property
    def negligible(self) -> float:
        """A loss of return that is too small to be worth a digit or a term, however certain."""
        mean, target = self.standing.results[:, RETURN].mean(), self.task.goal.target_return
        if target is None:
            return RULE_PRICE * self.standing.lead
        return float(np.clip((mean - target) / 2, 0, RULE_PRICE * abs(mean)))

    def prune(self, exam: Exam[Candidate], allowance: float) -> None:
        exam.prune(min(PRUNING_STEPS, allowance - exam.steps))
        if exam.steps >= allowance:
            raise OverBudget

    def examine(self, allowance: float = math.inf, refine: bool = True) -> bool:
        """Try the champion on fresh cases. It is then settled, or improved, or has new trials.

        Returns whether it was edited, which needs `refine`. Raises OverBudget if the exam would
        take more steps than `allowance`.
        """
        task, waiting, edited = self.task, self._is_short_of_goal(), False
        if self.standing.exhausted and not waiting:
            self._note(settled=True)  # it has had its exam
            return False
        expected = task.meets_goal(self.standing.results, -allowed_miss(task, self.standing))
        self._measure_lead()
        cases, exam = self.sit(self.champion, allowance)
        self.notice(exam.results)
        self._note_outliers(cases, exam.results)
        met = self.passes(exam, allowance)
        self._note(examined_in=self.standing.rounds, exhausted=False, exam_gained=False)
        if expected and not met and (has_goal(task, self.standing) or not self.standing.graded):
            self._note(failed_exams=self.standing.failed_exams + 1, gained_in=self.standing.rounds)
            self.renew_trials(cases, exam.results)
        elif met and (task.goal.target_return is not None or self._settling_rounds() == FEW_ROUNDS):
            self.prune(exam, allowance)
            self._adopt(cases, exam)
            self._note(settled=True)
        else:
            edited, gained = self._refined(exam, allowance, refine)
            self._adopt(cases, exam)
            self._note_refining(met, gained, waiting)
        self.steps += exam.steps
        return edited

    def _note_refining(self, met: bool, gained: bool, waiting: bool) -> None:
        """After an exam that did not settle the champion at once, decide whether to go on."""
        task, standing = self.task, self.standing
        if task.goal.target_return is None:
            passed = not (gained or waiting) and (met or not has_goal(task, standing))
            thorough = standing.refining or not is_by_chance(task)  # noise needs a second look
            self._note(refining=True, exam_gained=gained, exhausted=passed and thorough)
        if gained:  # the searches need less time to build on a gain than to find one
            recent = standing.rounds - (0 if waiting else SETTLING_ROUNDS - EXAM_ROUNDS)
            self._note(gained_in=max(standing.gained_in, recent))
        elif standing.idle >= self._settling_rounds() and not waiting:
            self._note(settled=met or not (has_goal(task, standing) or self._is_short_of_goal()))

    def _refined(self, exam: Exam[Candidate], allowance: float, refine: bool) -> tuple[bool, bool]:
        """Whether refining changed the program, and whether that brought a clear gain."""
        task, before, price = self.task, exam.results, RULE_PRICE * self.standing.lead
        if not self._is_short_of_goal():
            self.prune(exam, allowance)
        pruned = exam.program
        if refine:
            rng = random.Random(int(self.rng.integers(2**62)))
            exam.refine(min(3 * steps_in(before), allowance - exam.steps), price, rng)
        if exam.steps >= allowance:
            raise OverBudget
        if edited := exam.program != pruned:
            self.prune(exam, allowance)
        gains = gains_between(task.scores(exam.results), task.scores(before))
        least = 0.0 if gains[:, : task.return_column].any() else price
        return edited, evidence.is_clearly_better(gains, 3, least)

    def _adopt(self, cases: Array, exam: Exam[Candidate]) -> None:
        self._note(trials=cases[: (most := self.most_trials)])
        self._keep(exam.program, exam.results[:most])

    def renew_trials(self, cases: Array, results: Array) -> None:
        """After the champion has failed an exam with these results, its cases become trials."""
        failed, old = np.flatnonzero(results[:, SUCCESS] == 0)[: TRIALS // 10], self.standing
        if self.task.goal.share == 1 and len(failed):  # the old ones hold earlier failures
            cases = np.concatenate([old.trials, cases[failed]])[-TRIALS:]
            results = np.concatenate([old.results, results[failed]])[-TRIALS:]
        self._note(trials=cases[: (most := self.most_trials)])
        self._keep(self.champion, results[:most])


def _is_hopeless(gains: Array) -> bool:
    """Whether the first measure that differs at all is behind by over a standard error."""
    column = next((each for each in gains.T if each.any()), None)
    return column is not None and bool(column.mean() + standard_error(column) < 0)
