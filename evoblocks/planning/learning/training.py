"""The files of a run on a domain, and how any search judges a policy on them."""

import functools
import hashlib
import itertools
from collections.abc import Sequence

from evoblocks.core.errors import InputError
from evoblocks.core.kernel import Array
from evoblocks.core.mapping import Map
from evoblocks.planning.language.program import DomainPolicy, add_verdicts, verdict
from evoblocks.planning.language.relaxed import refuse_unreachable_goal
from evoblocks.planning.language.rules import Rules, encode
from evoblocks.planning.language.solving import scene_for
from evoblocks.planning.language.words import Vocabulary
from evoblocks.planning.learning import grading
from evoblocks.planning.learning.course import File, course_of, packed, versions_of_each
from evoblocks.planning.learning.grading import DomainVariation, Score
from evoblocks.planning.pddl.domain import read_domain
from evoblocks.planning.pddl.plan import refuse_impossible_goal
from evoblocks.planning.pddl.problem import problem_files, read_problem
from evoblocks.planning.pddl.syntax import read_pddl
from evoblocks.planning.settings import DomainSettings
from evoblocks.rules.language import Language
from evoblocks.rules.reducer import Budget, reduced
from evoblocks.rules.report import Evidence, Report
from evoblocks.search.breeder import Breeder
from evoblocks.search.experiment import Conclusion

MAX_PROBLEMS, MAX_OBJECTS = 1000, 1000
PARTS = 4  # tasks that score a policy on all cases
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
        self._held_out = list(itertools.compress(files, held))
        self.files = [file for file, out in zip(files, held, strict=True) if not out]
        self.parcel = packed(settings.seed, domain, self.files)
        self.versions = versions_of_each(len(self.files))
        self.all = range(self.versions * len(self.files))
        texts = "".join(text for _, text in (domain, *files))
        self.fingerprint = int(hashlib.sha256(texts.encode()).hexdigest()[:15], 16)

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
            refuse_unreachable_goal(scene_for(self.vocabulary, problem))
            sized.append((len(problem.objects) + len(problem.goal), str(path), text))
        return [(name, text) for _, name, text in sorted(sized)]

    def score(self, rules: Rules, map_: Map, most: int = NEVER) -> Score:
        parts = [(self.parcel, rules, self.all[part::PARTS], most) for part in range(PARTS)]
        scores = list(map_(grading.score, parts))
        failed = sorted(case for score in scores for case in score.failed)
        return Score(failed, sum(score.cost for score in scores))

    def pruned(self, rules: Rules, score: Score) -> tuple[Rules, Score]:
        """Delete rules and tests for as long as that lowers the cost."""
        order = list(self.all)
        least = grading.score((self.parcel, rules, order, NEVER))

        def is_cheaper(shorter: DomainPolicy) -> bool:
            nonlocal least
            trial = grading.score((self.parcel, shorter.rules, order, len(score.failed)))
            for case in trial.failed:  # it will likely fail the next too
                order.insert(0, order.pop(order.index(case)))
            if cheaper := trial.beats(least):
                least = trial
            return cheaper

        rules = reduced(self.policy(rules), is_cheaper, Budget(), from_top=True).rules
        return rules, self.score(rules, map)

    def policy(self, rules: Rules) -> DomainPolicy:
        return DomainPolicy(encode(rules, self.vocabulary), self.vocabulary)

    def breeder(self) -> Breeder:
        """Its toolbox scores a policy on up to 32 of the problems, as their files have them."""
        cases = self.all[:: self.versions * (1 + len(self.files) // 33)]
        program = functools.partial(_policy, self.parcel)
        language = Language(self.vocabulary.grammar, DomainVariation(self.parcel, cases), program)
        return Breeder(language, None, functools.partial(grading.errors_on, self.parcel, cases))

    def conclusion(self, rules: Rules, solved: bool, map_: Map) -> Conclusion:
        """The outcome is that of the problems trained on. The others are reported, and no more."""
        if solved:
            rules, _ = self.pruned(rules, self.score(rules, map_))
        policy, report = self.policy(rules), Report()

        def solves(key: str, what: str, files: Sequence[File]) -> bool:
            verdicts = list(map_(verdict, [(str(policy), *file) for file in files]))
            return add_verdicts(report, key, what, [name for name, _ in files], verdicts)

        reached = passed = solves("training", "problems that it trained on", self.files)
        if self._held_out:
            passed &= solves("held_out", "problems that were held out", self._held_out)
        scope = "other problems" if self._held_out else "other problems: none was held out"
        report.add("scope", Evidence.SAMPLED, True, f"Nothing is known of {scope}.", passed=passed)
        return Conclusion(policy, report, reached)

    def refuse_changes(self, fingerprint: int) -> None:
        if fingerprint != self.fingerprint:
            raise InputError("the domain or its training problems have changed since the run began")


def _policy(parcel: bytes, codes: Array) -> DomainPolicy:
    return DomainPolicy(codes, course_of(parcel).vocabulary)
