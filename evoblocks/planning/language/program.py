"""A policy for a PDDL domain. Its `.tr` file holds the domain, or names the domain's file."""

import contextlib
import dataclasses
import functools
import re
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Self

from evoblocks.core.errors import InputError
from evoblocks.core.text import split_program
from evoblocks.planning.language.rules import Rules, decode, encode, tidied
from evoblocks.planning.language.solving import (
    MAX_STEPS,
    PolicyAttempt,
    attempt,
    failure,
    scene_for,
    written,
)
from evoblocks.planning.language.words import Vocabulary
from evoblocks.planning.pddl.domain import find_domain, read_domain
from evoblocks.planning.pddl.model import Problem
from evoblocks.planning.pddl.plan import refuse_impossible_goal
from evoblocks.planning.pddl.problem import problem_files, read_problem
from evoblocks.planning.pddl.syntax import read_pddl
from evoblocks.rules.grammar import Grammar
from evoblocks.rules.program import Check, Instance, NoPlan
from evoblocks.rules.report import Evidence, Report, Tally
from evoblocks.rules.sexpression import read_tree, write_tree
from evoblocks.rules.story import MAX_FRAMES, Frame, Story
from evoblocks.rules.tree_program import RuleProgram

SHOWN_FAILURES = 5
_DEFINITION = re.compile(r"^[^\S\n]*\((?:\s|;.*\n)*define\s*[(;]", re.IGNORECASE | re.MULTILINE)
Verdict = tuple[int, str | None]  # the steps taken, and the failure if there was one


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
        words = sorted({test.word for rule in rules for test in rule.tests})
        return [
            "The first rule with a possible action fires. ?a is chosen before ?b; _ is anything.",
            *filter(None, map(vocabulary.explain, words)),
        ]

    def __call__(self, problem: str | Path) -> str | None:
        steps = self._on(problem, None)._follow(problem, limit=1)[1].steps
        return written(steps[0]) if steps else None

    def sites(self) -> range:
        return range(sum(len(rule.tests) for rule in self.rules) - 1, -1, -1)

    def simpler(self, site: int) -> Iterator[Self]:
        """Without the test that has this number among all the policy's tests."""
        rules = list(self.rules)
        for index, rule in enumerate(rules):
            if site < len(rule.tests):
                rules[index] = tidied(rule.without(site), self.vocabulary)
                yield self.with_codes(encode(tuple(rules), self.vocabulary))
                return
            site -= len(rule.tests)

    def _on(self, problem: str | Path, domain: str | Path | None) -> "DomainPolicy":
        """The same rules for the domain that is named, or lies by the problem, or else its own."""
        if domain is None:
            with contextlib.suppress(InputError):
                domain = find_domain(problem)
        if domain is None or (given := read_domain(domain)).text == self.vocabulary.domain.text:
            return self
        vocabulary = Vocabulary(given)
        lines = split_program(write_tree(self.codes, self.grammar), "rules", ())[1]
        try:
            return DomainPolicy(read_tree(lines, vocabulary.grammar, "rules"), vocabulary)
        except InputError as error:
            raise InputError(
                f"the policy is for {self.vocabulary.domain.name}, and does not fit {domain}: "
                + str(error).partition(": ")[2]
            ) from None

    def _follow(
        self, path: str | Path, text: str | None = None, limit: int = MAX_STEPS
    ) -> tuple[Problem, PolicyAttempt]:
        problem, rules = read_problem(path, self.vocabulary.domain, text), self.rules
        refuse_impossible_goal(problem)
        return problem, attempt(scene_for(self.vocabulary, problem, rules), rules, limit)

    def solve(self, problem: str | Path, domain: str | Path | None) -> list[str]:
        read, result = self._on(problem, domain)._follow(problem)
        if cause := failure(read, result):
            raise NoPlan(f"the policy {cause}")
        return [written(step) for step in result.steps]

    def replay(self, instance: Instance) -> Story:
        if instance.problem is None or (instance.start, instance.goal) != (None, None):
            raise InputError(
                "a policy for a domain is replayed on a PDDL problem, and on no towers"
            )
        problem, result = self._on(instance.problem, instance.domain)._follow(instance.problem)
        cause = failure(problem, result)
        ending = f"The policy {cause}." if cause else f"Solved in {len(result.steps):,} steps."
        if len(result.steps) > MAX_FRAMES:
            ending += f" The first {MAX_FRAMES:,} steps are shown."
        shown = zip(result.rules[:MAX_FRAMES], result.steps, strict=False)
        frames = [Frame([], rule, written(step)) for rule, step in shown]
        return Story(frames, self.lines(), [], "", ending, cause is None)

    def verify(self, check: Check) -> Report:
        raise InputError("a policy for a domain is verified on problems: name their folder")

    def verify_on(self, problems: str | Path, domain: str | Path | None, check: Check) -> Report:
        files = problem_files(problems)
        tasks = ((str(self._on(file, domain)), str(file), read_pddl(file)) for file in files)
        verdicts = list(check.map_(verdict, tasks))
        report = Report()
        report["passed"] = add_verdicts(report, "problems", "problems", files, verdicts)
        return report


def verdict(task: tuple[str, str, str]) -> Verdict:
    """For the text of a policy, and the name and text of a problem."""
    problem, result = _remembered(task[0])._follow(*task[1:])
    return len(result.steps), failure(problem, result)


def add_verdicts(
    report: Report, key: str, what: str, files: Sequence[str | Path], verdicts: Sequence[Verdict]
) -> bool:
    """Add a finding on these problems, and return whether all were solved."""
    pairs = list(zip(map(str, files), verdicts, strict=True))
    plans = {file: steps for file, (steps, cause) in pairs if cause is None}
    failures = {file: cause for file, (_, cause) in pairs if cause is not None}
    tally = Tally(len(plans), len(files))
    lines = [f"Solves {tally} {what}, in {sum(plans.values()):,} checked steps."]
    lines += [f"  On {file} it {cause}." for file, cause in list(failures.items())[:SHOWN_FAILURES]]
    figures = {key: {**tally.figures, "steps": plans, "failures": failures}}
    report.add(key, Evidence.SAMPLED, tally.flawless, "\n".join(lines), **figures)
    return tally.flawless


def read_policy(text: str, file: str) -> DomainPolicy:
    """The policy in the text of a `.tr` file. Raises InputError, with the place of a mistake."""
    found = _DEFINITION.search(text)
    rules = text[: found.start()] if found else text
    headers, lines = split_program(rules, file, ("domain",))
    if found and headers:
        raise headers["domain"].error("the file holds a domain, so it cannot name one too")
    if found:
        domain = read_domain(file, "\n" * rules.count("\n") + text[found.start() :])
    elif headers and headers["domain"].text:
        domain = read_domain(Path(file).parent / headers["domain"].text)
    else:
        raise InputError(f"{file}:1:1: expected `domain: FILE`, or the domain after the rules")
    vocabulary = Vocabulary(domain)
    return DomainPolicy(read_tree(lines, vocabulary.grammar, file), vocabulary)


@functools.lru_cache(maxsize=4)
def _remembered(text: str) -> DomainPolicy:
    return read_policy(text, "the policy")
