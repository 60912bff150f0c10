"""The end of a run on a domain: check the policy, examine it, and say why it may have failed."""

from collections.abc import Sequence

from evoblocks.core.mapping import Map
from evoblocks.planning.language.rules import Rules, size_of
from evoblocks.planning.learning.course import Course, File, course_of
from evoblocks.planning.learning.training import Training
from evoblocks.planning.pddl.writing import problem_text
from evoblocks.planning.planner.fallback import Verdict, verdict_on
from evoblocks.planning.program import verdicts_on
from evoblocks.planning.reports import SHOWN_FAILURES, add_verdicts
from evoblocks.rules.report import Evidence, Report
from evoblocks.search.experiment import Conclusion

FEW = 0.1  # the share of the training problems that may be called a few


def concluded(
    training: Training,
    policies: Sequence[Rules],
    exam: int,
    extra: Sequence[int],
    map_: Map,
    start: Rules | None = None,
) -> Conclusion:
    """That of the first of the `policies` that passes; failing that, of the best of them.

    The program that the run began from, its `start`, is kept if that is better still.
    """
    conclusions = []
    for rules in dict.fromkeys(policies):
        conclusions.append(_conclusion(training, rules, exam, extra, map_))
        if conclusions[-1][1].reached:
            break
    standing, conclusion = min(conclusions, key=lambda each: each[0])
    if start is not None:
        first, kept = _conclusion(training, start, exam, extra, map_)
        words = "It is better than the program that it started from."
        if first <= standing:
            conclusion, words = kept, "This is the program that it started from: none was better."
        conclusion.report.add("start", Evidence.SAMPLED, True, words, kept_start=first <= standing)
    return conclusion


def _conclusion(
    training: Training, rules: Rules, exam: int, extra: Sequence[int], map_: Map
) -> tuple[tuple[float, ...], Conclusion]:
    """With its standing: failures on the user's problems, on made ones, then cost, then size."""
    course, policy, report = course_of(training.parcel), training.policy(rules), Report()
    files = dict(zip(training.all[:: training.versions], training.files, strict=True))
    files |= zip(course.held_out, training.held_out, strict=True)
    verdicts = dict(zip(files, verdicts_on(policy, files.values(), map_), strict=True))
    impossible = [n for n in files if not verdicts[n].solved and course.has_no_plan(n)]
    held = [n for n in course.held_out if n not in extra and n not in impossible]
    trained = [n for n in files if n not in held and n not in impossible]
    for key, what, cases in (
        ("training", "problems that it trained on", trained),
        ("held_out", "problems that were held out", held),
    ):
        if cases:
            add_verdicts(report, key, what, {files[n][0]: verdicts[n] for n in cases})
    if impossible:
        _add_impossible(report, [files[n] for n in impossible])
    marks = training.exam(rules, exam, extra, map_)
    learned = [n for n in extra if n not in files]
    made = _add_made(report, "made", "made problems that it trained on", course, rules, learned)
    made |= _add_exam(
        report, course, rules, [n for n in sorted(marks.solved + marks.failed) if n not in files]
    )
    failed = [n for n in (*trained, *held) if not verdicts[n].solved]
    failures = len(failed), sum(not each.solved for each in made.values())
    if passed := not any(failures):
        report.add("scope", Evidence.SAMPLED, True, "Nothing is known of other problems.")
    else:
        causes = [
            str(each.policy_failure)
            for each in (*verdicts.values(), *made.values())
            if not each.solved
        ]
        cause = _likeliest_cause(course, [n for n in failed if n in trained], len(trained), causes)
        advice = "`evoblocks solve --search` can still find plans with it."
        text = f"The policy has failed its exam. The likeliest cause: {cause}.\n{advice}"
        report.add("cause", Evidence.SAMPLED, False, text, cause=cause)
    report["passed"] = passed
    cost = sum(verdict.cost for verdict in verdicts.values())
    return (*failures, cost, size_of(rules)), Conclusion(policy, report, passed)


def _add_impossible(report: Report, files: Sequence[File]) -> None:
    names = [name for name, _ in files]
    lines = [f"Left out {len(names):,} of the problems, as a search proved that they have no plan:"]
    text = "\n  ".join([*lines, *names[:SHOWN_FAILURES]])
    report.add("impossible", Evidence.PROVED, True, text, impossible=names)


def _add_exam(report: Report, course: Course, rules: Rules, cases: list[int]) -> dict[str, Verdict]:
    if not cases:
        text = "No new problem with a plan could be made from these, to examine it on."
        report.add("exam", Evidence.SAMPLED, True, text)
        return {}
    largest = max(len(course[number].names) for number in cases)
    given = max(len(problem.objects) for problem in course.problems)
    what = f"new problems made for its exam, of up to {largest:,} objects (yours have {given:,})"
    return _add_made(report, "exam", what, course, rules, cases)


def _add_made(
    report: Report, key: str, what: str, course: Course, rules: Rules, cases: list[int]
) -> dict[str, Verdict]:
    """The figures hold the text of each problem that is failed, since it has no file."""
    problems = {f"made-{number}": course[number].problem for number in cases}
    verdicts = {name: verdict_on(each, course.vocabulary, rules) for name, each in problems.items()}
    if verdicts:
        failed = [name for name, verdict in verdicts.items() if not verdict.solved]
        texts = {name: problem_text(problems[name], name) for name in failed}
        add_verdicts(report, key, what, verdicts, problems=texts)
    return verdicts


def _likeliest_cause(course: Course, failed: list[int], trained: int, causes: list[str]) -> str:
    if 2 * sum(cause.startswith("takes too long") for cause in causes) > len(causes):
        return "its rules are too slow to match in large problems"
    if not failed:
        return (
            "the training problems are too small or too alike to show every situation, and the "
            "budget ended before it had learned the others; add harder problems, or more time"
        )
    if len(failed) > max(FEW * trained, 1):
        return (
            "it has not learned the training problems; either it needs more time or some smaller "
            "problems, or this domain is a puzzle that no short list of rules solves"
        )
    if not any(course[number].has_plan() for number in failed):
        return "the training problems that it fails may have no plan, as a short search found none"
    return "a few training problems need rules that it has not found yet; give it more time"
