"""Put what came of some problems into a report."""

from collections.abc import Mapping

from evoblocks.planning.planner.fallback import Verdict
from evoblocks.rules.report import Evidence, Report, Tally

SHOWN_FAILURES = 5


def add_verdicts(
    report: Report, key: str, what: str, verdicts: Mapping[str, Verdict], **more: object
) -> None:
    """Add a finding on what the policy alone did with these problems, given by name."""
    failures = {name: v.policy_failure for name, v in verdicts.items() if v.policy_failure}
    _add(report, key, f"Solves {{}} {what}", "it", verdicts, failures, more)


def add_searches(report: Report, verdicts: Mapping[str, Verdict]) -> None:
    """Add a finding on the problems that the policy failed, and a search took up."""
    searched = {name: verdict for name, verdict in verdicts.items() if verdict.searched}
    failures = {name: v.search_failure for name, v in searched.items() if v.search_failure}
    if searched:
        _add(report, "search", "A search solves {} others", "the search", searched, failures, {})
    else:
        figures = {**Tally().figures, "steps": {}, "costs": {}, "failures": {}}
        report.add("search", Evidence.SAMPLED, True, "No search was needed.", search=figures)


def _add(
    report: Report,
    key: str,
    sentence: str,
    subject: str,
    verdicts: Mapping[str, Verdict],
    failures: Mapping[str, str],
    more: Mapping[str, object],
) -> None:
    plans = {name: verdict for name, verdict in verdicts.items() if name not in failures}
    steps = {name: len(plan.steps) for name, plan in plans.items()}
    costs = {name: plan.cost for name, plan in plans.items()}
    tally = Tally(len(plans), len(verdicts))
    cost = "" if costs == steps else f" that cost {sum(costs.values()):,.10g}"
    lines = [f"{sentence.format(tally)}, in {sum(steps.values()):,} checked steps{cost}."]
    lines += [f"  On {name} {subject} {cause}." for name, cause in failures.items()][
        :SHOWN_FAILURES
    ]
    figures = {**tally.figures, "steps": steps, "costs": costs, "failures": failures, **more}
    report.add(key, Evidence.SAMPLED, tally.flawless, "\n".join(lines), **{key: figures})
