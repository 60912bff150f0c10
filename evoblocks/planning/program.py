"""A policy for a PDDL domain. Its file holds the domain, names it, or leaves it to each problem."""

import contextlib
import dataclasses
import functools
import re
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Self, cast

from evoblocks.core.errors import InputError
from evoblocks.core.kernel import Array
from evoblocks.core.mapping import Map
from evoblocks.planning.language.reading import PREFACE, PolicyText
from evoblocks.planning.language.rules import Rules, tidied
from evoblocks.planning.language.solving import (
    MAX_STEPS,
    PolicyAttempt,
    attempt,
    failure,
    scene_for,
    written,
)
from evoblocks.planning.language.trees import decode, encode
from evoblocks.planning.language.words import Vocabulary
from evoblocks.planning.pddl.domain import find_domain, read_domain
from evoblocks.planning.pddl.model import Problem
from evoblocks.planning.pddl.plan import refuse_impossible_goal
from evoblocks.planning.pddl.problem import problem_files, read_problem
from evoblocks.planning.pddl.syntax import read_pddl
from evoblocks.planning.planner.fallback import Verdict, verdict_on
from evoblocks.planning.reports import add_searches, add_verdicts
from evoblocks.rules.grammar import Grammar
from evoblocks.rules.plans import Plan, SearchBudget
from evoblocks.rules.program import Check, Instance, NoPlan, Program
from evoblocks.rules.report import Evidence, Report
from evoblocks.rules.sexpression import write_tree
from evoblocks.rules.story import MAX_FRAMES, Frame, Story
from evoblocks.rules.tree_program import RuleProgram

DENIALS = "not (... and ...): no objects make this true, for the variables found only inside it."
_NAME_PROBLEMS = "a policy for a domain is verified on problems: name their folder"


@dataclasses.dataclass(frozen=True, eq=False)
class DomainPolicy(RuleProgram):
    """Called with a problem's file, it gives its first action: None at the goal or in a stall."""

    vocabulary: Vocabulary
    FORMS = ("rules", "sexpr", "tree")

    @property
    def grammar(self) -> Grammar:
        return self.vocabulary.grammar

    @property
    def rules(self) -> Rules:
        return decode(self.codes, self.vocabulary)

    def __str__(self) -> str:
        notes = "".join(f"# {line}\n" for line in self._glossary())
        return f"{notes}{write_tree(self.codes, self.grammar)}\n\n{self.vocabulary.domain.text}\n"

    def __reduce__(self) -> tuple[object, ...]:
        return read_policy, (str(self), "the policy")

    def describe(self) -> str:
        return "\n".join([super().describe(), "", *self._glossary()])

    def _glossary(self) -> list[str]:
        vocabulary, rules = self.vocabulary, self.rules
        words = sorted({test.word for rule in rules for test in rule.all_tests})
        return [
            PREFACE,
            *[DENIALS] * any(rule.denials for rule in rules),
            *filter(None, map(vocabulary.explain, words)),
        ]

    def __call__(self, problem: str | Path) -> str | None:
        steps = self._on(problem, None)._follow(problem, limit=1)[1].steps
        return written(steps[0]) if steps else None

    def sites(self) -> range:
        return range(sum(rule.conditions for rule in self.rules) - 1, -1, -1)

    def simpler(self, site: int) -> Iterator[Self]:
        """Without the test or denial that has this number among all the policy's."""
        rules = list(self.rules)
        for index, rule in enumerate(rules):
            if site < rule.conditions:
                rules[index] = tidied(rule.without(site), self.vocabulary)
                yield self.with_codes(encode(tuple(rules), self.vocabulary))
                return
            site -= rule.conditions

    def _on(self, problem: str | Path, domain: str | Path | None) -> "DomainPolicy":
        """The same rules for the domain that is named, or lies by the problem, or else its own."""
        if domain is None:
            with contextlib.suppress(InputError):
                domain = find_domain(problem)
        if domain is None or (given := read_domain(domain)).text == self.vocabulary.domain.text:
            return self
        vocabulary = Vocabulary(given)
        rules = PolicyText.of(write_tree(self.codes, self.grammar), "rules")
        try:
            return DomainPolicy(rules.codes(vocabulary), vocabulary)
        except InputError as error:
            raise InputError(
                f"the policy is for {self.vocabulary.domain.name}, and does not fit {domain}: "
                + str(error).partition(": ")[2]
            ) from None

    def _problem(self, path: str | Path, text: str | None = None) -> Problem:
        refuse_impossible_goal(problem := read_problem(path, self.vocabulary.domain, text))
        return problem

    def _follow(self, path: str | Path, limit: int = MAX_STEPS) -> tuple[Problem, PolicyAttempt]:
        problem, rules = self._problem(path), self.rules
        return problem, attempt(scene_for(self.vocabulary, problem, rules), rules, limit)

    def solve(
        self, problem: str | Path, domain: str | Path | None, search: SearchBudget | None = None
    ) -> Plan:
        policy = self._on(problem, domain)
        found = verdict_on(policy._problem(problem), policy.vocabulary, policy.rules, search)
        if not found.solved:
            hint = f"The search {found.search_failure}" if search else "--search may find a plan"
            raise NoPlan(f"the policy {found.policy_failure}. {hint}")
        cost = found.cost if policy.vocabulary.domain.has_costs else None
        return Plan(list(map(written, found.steps)), cost, found.policy_failure)

    def replay(self, instance: Instance) -> Story:
        path = _problem_of(instance)
        problem, result = self._on(path, instance.domain)._follow(path)
        cause = failure(problem, result)
        ending = f"The policy {cause}." if cause else f"Solved in {len(result.steps):,} steps."
        if len(result.steps) > MAX_FRAMES:
            ending += f" The first {MAX_FRAMES:,} steps are shown."
        shown = zip(result.rules[:MAX_FRAMES], result.steps, strict=False)
        frames = [Frame([], rule, written(step)) for rule, step in shown]
        return Story(frames, self.lines(), [], "", ending, cause is None)

    def verify(self, check: Check) -> Report:
        raise InputError(_NAME_PROBLEMS)

    def verify_on(self, problems: str | Path, domain: str | Path | None, check: Check) -> Report:
        files = problem_files(problems)
        tasks = ((str(self._on(f, domain)), str(f), read_pddl(f), check.search) for f in files)
        verdicts = dict(zip(map(str, files), check.map_(_verdict, tasks), strict=True))
        report = Report(passed=all(verdict.solved for verdict in verdicts.values()))
        what = "problems by the policy alone" if check.search else "problems"
        add_verdicts(report, "problems", what, verdicts)
        if check.search:
            add_searches(report, verdicts)
        elif not report.passed:
            report.add("hint", Evidence.SAMPLED, True, "--search may find plans for the others.")
        return report


def verdicts_on(policy: DomainPolicy, files: Iterable[tuple[str, str]], map_: Map) -> list[Verdict]:
    """By the policy alone, for the name and the text of each problem."""
    text = str(policy)
    return list(map_(_verdict, [(text, *file, None) for file in files]))


def _verdict(task: tuple[str, str, str, SearchBudget | None]) -> Verdict:
    """For the text of a policy, the name and text of a problem, and the budget of a search."""
    policy = _remembered(task[0])
    return verdict_on(policy._problem(*task[1:3]), policy.vocabulary, policy.rules, task[3])


@dataclasses.dataclass(frozen=True, eq=False)
class PastedPolicy(Program):
    """Rules that came with no domain. Their words are looked up in that of each problem."""

    text: PolicyText
    SUFFIX = ".tr"

    def lines(self) -> list[str]:
        return [re.sub(r"^\s*(\d+[.)])?\s*", "", line.text).rstrip() for line in self.text.lines]

    def __len__(self) -> int:
        return len(self.text.lines)

    def __str__(self) -> str:
        return "\n".join(line.text for line in self.text.lines)

    def describe(self) -> str:
        note = "These rules name no domain, so they are unchecked. To name one, add `domain: FILE`."
        return f"{self}\n\n# {note}"

    def only(self, kept: Array) -> Self:
        raise InputError(f"{self.text.file} names no domain: add a first line `domain: FILE`")

    def _on(self, problem: str | Path, domain: str | Path | None) -> DomainPolicy:
        vocabulary = Vocabulary(read_domain(domain or find_domain(problem)))
        return DomainPolicy(self.text.codes(vocabulary), vocabulary)

    def __call__(self, problem: str | Path) -> str | None:
        return self._on(problem, None)(problem)

    def solve(
        self, problem: str | Path, domain: str | Path | None, search: SearchBudget | None = None
    ) -> Plan:
        return self._on(problem, domain).solve(problem, domain, search)

    def replay(self, instance: Instance) -> Story:
        return self._on(_problem_of(instance), instance.domain).replay(instance)

    def verify(self, check: Check) -> Report:
        raise InputError(_NAME_PROBLEMS)

    def verify_on(self, problems: str | Path, domain: str | Path | None, check: Check) -> Report:
        return self._on(problem_files(problems)[0], domain).verify_on(problems, domain, check)


def _problem_of(instance: Instance) -> str | Path:
    if instance.problem is None or (instance.start, instance.goal) != (None, None):
        raise InputError("a policy for a domain is replayed on a PDDL problem, and on no towers")
    return instance.problem


def read_policy(text: str, file: str) -> DomainPolicy | PastedPolicy:
    """The policy in the text of a `.tr` file. Raises InputError, with the place of a mistake."""
    parts = PolicyText.of(text, file)
    if domain := parts.domain():
        vocabulary = Vocabulary(domain)
        return DomainPolicy(parts.codes(vocabulary), vocabulary)
    return PastedPolicy(parts)


@functools.lru_cache(maxsize=4)
def _remembered(text: str) -> DomainPolicy:
    return cast(DomainPolicy, read_policy(text, "the policy"))
