"""For `verify`: how often each rule fires, and what the program loses without it."""

import functools
import itertools

import numpy as np

from evoblocks.core.mapping import Map
from evoblocks.rules.report import Evidence, Report
from evoblocks.search.evidence import ONE_SIDED_95, gains_between, standard_error
from evoblocks.search.task import in_parts
from evoblocks.search.world import RETURN, SUCCESS, knows_success
from evoblocks.worlds.language.rules import Rules, closed
from evoblocks.worlds.language.task import FeatureTask

STEPS = 200_000  # for all the rules together
FEWEST_EPISODES, MOST_EPISODES = 30, 1000


def add_usage(
    report: Report,
    task: FeatureTask,
    rules: Rules,
    lines: list[str],
    rng: np.random.Generator,
    map_: Map,
) -> None:
    """Without the last rule, the one before it acts wherever no other does."""
    length = max(report.effort / report["episodes"], 1)  # type: ignore[operator]
    count = int(np.clip(STEPS / length / min(len(rules), 8), FEWEST_EPISODES, MOST_EPISODES))
    cases = task.cases(count, rng)
    traces = [
        *itertools.chain(*in_parts(functools.partial(task.traces, rules), cases, length, map_))
    ]
    results, figures = np.array([trace.episode for trace in traces], float), []
    fired = [
        np.bincount(np.clip(trace.fired, -1, None) + 1, minlength=len(rules) + 1)
        for trace in traces
    ]
    uses = np.array(fired)[:, 1:]
    for number in range(len(rules)):
        usage: dict[str, float | None] = {"share": float(uses[:, number].sum() / np.sum(fired))}
        usage |= dict.fromkeys(["return_lost", "standard_error", "success_lost"])
        if rest := rules[:number] + rules[number + 1 :]:
            without, changed = results.copy(), np.flatnonzero(uses[:, number])
            if len(changed):
                without[changed] = task.results(closed(rest), cases[changed], map_, length)
            losses = gains_between(results, without)
            usage["return_lost"] = float(losses[:, RETURN].mean())
            usage["standard_error"] = standard_error(losses[:, RETURN])
            if knows_success(task.world) and results[:, SUCCESS].any():
                usage["success_lost"] = float(losses[:, SUCCESS].mean())
        figures.append(usage)
    title = f"Each rule in {count:,} more episodes (a loss has its 90% margin):"
    text = "\n".join(
        [
            title,
            *(
                _in_words(n, line, each)
                for n, (line, each) in enumerate(zip(lines, figures, strict=True), 1)
            ),
        ]
    )
    report.add("rule_usage", Evidence.SAMPLED, True, text, rule_usage=figures)


def _in_words(number: int, line: str, usage: dict[str, float | None]) -> str:
    share, lost, error, success = usage.values()
    text = f"fires in {share:.1%} of the steps" if share else "never fires"
    if share and lost is not None and error is not None:
        margin = (
            f" +/- {float(f'{ONE_SIDED_95 * error:.2g}'):g}" if error > 1e-9 * abs(lost) else ""
        )
        change = f"{'falls' if lost > 0 else 'rises'} by {abs(lost):.4g}{margin}"
        text += f"; without it the return {change if lost else 'stays the same'}"
        if success:
            way = "falls" if success > 0 else "rises"
            text += f", and success {way} by {100 * abs(success):.3g} points"
    return f"{number:3}. {line}\n       {text}"
