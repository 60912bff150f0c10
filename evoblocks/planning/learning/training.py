"""The files of a run on a domain, and how any search judges a policy on them."""

import functools
import hashlib
import itertools
from collections.abc import Sequence

from evoblocks.core.errors import InputError
from evoblocks.core.kernel import Array
from evoblocks.core.mapping import Map
from evoblocks.planning.language.rules import Rules
from evoblocks.planning.language.trees import encode
from evoblocks.planning.language.words import Vocabulary
from evoblocks.planning.learning import grading
from evoblocks.planning.learning.course import File, course_of, packed, versions_of_each
from evoblocks.planning.learning.exam import PARTS, Marks, examined
from evoblocks.planning.learning.grading import DomainVariation, Score
from evoblocks.planning.pddl.domain import read_domain
from evoblocks.planning.pddl.plan import refuse_impossible_goal
from evoblocks.planning.pddl.problem import problem_files, read_problem
from evoblocks.planning.pddl.syntax import read_pddl
from evoblocks.planning.planner.grounding import refuse_too_many_actions
from evoblocks.planning.program import DomainPolicy
from evoblocks.planning.settings import DomainSettings
from evoblocks.rules.language import Language
from evoblocks.rules.reducer import Budget, reduced
from evoblocks.search.breeder import Breeder

MAX_PROBLEMS, MAX_OBJECTS = 1000, 1000
NEVER = 2**40


class Training:
    """`all` numbers the cases of the `files` that are not held out. Raises InputError."""

    def __init__(self, settings: DomainSettings) -> None:
        domain = settings.domain, read_pddl(settings.domain)
        self.vocabulary = Vocabulary(read_domain(*domain))
        files = self._by_size(settings.train)
        # Evenly over the sizes, and never the smallest.
        share = settings.held_out + 1e-9
        held = [int((rank + 1) * share) > int(rank * share) for rank in range(len(files))]
        self.held_out = list(itertools.compress(files, held))
        self.files = [file for file, out in zip(files, held, strict=True) if not out]
        self.parcel = packed(settings.seed, domain, self.files, self.held_out)
        self.versions = versions_of_each(len(self.files))
        self.all = range(self.versions * len(self.files))
        texts = "".join(text for _, text in (domain, *files))
        self.fingerprint = int(hashlib.sha256(texts.encode()).hexdigest()[:15], 16)
        self._last_exam: tuple[object, Marks] | None = None
        self._refuse_if_mostly_impossible()

    def _refuse_if_mostly_impossible(self) -> None:
        """Generators make a few problems with no plan. Half or more point to a mistake."""
        course, cases = course_of(self.parcel), self.all[:: self.versions]
        for tried in (cases[:6], cases):  # the smallest are quick, and usually settle it
            impossible = [case for case in tried if course.has_no_plan(case)]
            if 2 * len(impossible) < len(tried):
                return
        raise InputError(
            f"{self.files[impossible[0] // self.versions][0]}: the goal is impossible: from this "
            f"start, no sequence of actions brings it about. Of the {len(cases):,} training "
            f"problems, {len(impossible):,} cannot be solved, so check them and the domain"
        )

    def _by_size(self, folder: str) -> list[File]:
        paths, sized = problem_files(folder), []
        if len(paths) > MAX_PROBLEMS:
            raise InputError(f"{folder}: over the limit of {MAX_PROBLEMS:,} problems")
        for path in paths:
            problem = read_problem(path, self.vocabulary.domain, text := read_pddl(path))
            if len(problem.objects) > MAX_OBJECTS:
                raise InputError(
                    f"{path}: over the limit of {MAX_OBJECTS:,} objects in a training problem"
                )
            refuse_impossible_goal(problem)
            refuse_too_many_actions(self.vocabulary, problem)
            sized.append((len(problem.objects) + len(problem.goal), str(path), text))
        return [(name, text) for _, name, text in sorted(sized)]

    def score(self, rules: Rules, extra: Sequence[int], map_: Map, most: int = NEVER) -> Score:
        """On all the cases, and on the `extra` ones that exams have added."""
        cases = [*self.all, *extra]
        parts = [(self.parcel, rules, cases[part::PARTS], most) for part in range(PARTS)]
        scores = list(map_(grading.score, parts))
        failed = sorted(case for score in scores for case in score.failed)
        return Score(failed, sum(score.cost for score in scores))

    def exam(self, rules: Rules, number: int, extra: Sequence[int], map_: Map) -> Marks:
        """The last one is remembered, since the conclusion reports on it."""
        if self._last_exam is None or self._last_exam[0] != (rules, number, [*extra]):
            marks = examined(self.parcel, rules, number, extra, map_)
            self._last_exam = (rules, number, [*extra]), marks
        return self._last_exam[1]

    def pruned(self, rules: Rules, extra: Sequence[int]) -> tuple[Rules, Score]:
        """Delete rules and tests for as long as that lowers the cost."""
        order = [*self.all, *extra]
        least = grading.score((self.parcel, rules, order, NEVER))

        def is_cheaper(shorter: DomainPolicy) -> bool:
            nonlocal least
            trial = self._tried(shorter.rules, order, len(least.failed))
            if cheaper := trial.beats(least):
                least = trial
            return cheaper

        rules = reduced(self.policy(rules), is_cheaper, Budget(), from_top=True).rules
        return rules, self.score(rules, extra, map)

    def plainest(self, rules: Rules, cases: Sequence[int]) -> Rules:
        """Delete rules and tests for as long as these cases are solved, at whatever cost."""
        order = list(cases)

        def still_solves(shorter: DomainPolicy) -> bool:
            return not self._tried(shorter.rules, order, 0).failed

        return reduced(self.policy(rules), still_solves, Budget(), from_top=True).rules

    def _tried(self, rules: Rules, order: list[int], most: int) -> Score:
        """A case that fails moves to the front of the `order`, as it will likely fail again."""
        score = grading.score((self.parcel, rules, order, most))
        for case in score.failed:
            order.insert(0, order.pop(order.index(case)))
        return score

    def policy(self, rules: Rules) -> DomainPolicy:
        return DomainPolicy(encode(rules, self.vocabulary), self.vocabulary)

    def breeder(self) -> Breeder:
        """Its toolbox scores a policy on up to 32 of the problems, as their files have them."""
        cases = self.all[:: self.versions * (1 + len(self.files) // 33)]
        program = functools.partial(_policy, self.parcel)
        language = Language(self.vocabulary.grammar, DomainVariation(self.parcel, cases), program)
        return Breeder(language, None, functools.partial(grading.errors_on, self.parcel, cases))

    def refuse_changes(self, fingerprint: int) -> None:
        if fingerprint != self.fingerprint:
            raise InputError("the domain or its training problems have changed since the run began")


def _policy(parcel: bytes, codes: Array) -> DomainPolicy:
    return DomainPolicy(codes, course_of(parcel).vocabulary)
