"""The trade between size and quality: the best program that a run has found at each size.

A program's *size* here is its rules and its terms together. A program is on the *front* if no
smaller one has a higher mean return.
"""

import contextlib
from collections.abc import Iterable, Iterator

import numpy as np

from evoblocks.core.deadline import OutOfTime
from evoblocks.core.kernel import Array
from evoblocks.core.mapping import Map, one_thread_at_a_time
from evoblocks.rules.report import Report
from evoblocks.search.evidence import standard_error
from evoblocks.search.world import RETURN, SUCCESS, knows_success
from evoblocks.worlds.language.rules import (
    Rules,
    closed,
    distance_between,
    fired_at,
    table_of,
    terms_of,
    with_fewer_rules,
    without_test,
)
from evoblocks.worlds.language.sums import Rounding, with_fewer_terms
from evoblocks.worlds.language.task import FeatureTask, joined_rows
from evoblocks.worlds.search.state import PolicyState, programs_in

MOST_SIZES = 16  # that are measured
STEP_SHARE, FEWEST_STEPS, MOST_STEPS = 0.1, 20_000, 300_000  # of the run's steps, to measure them
FEWEST_EPISODES, MOST_EPISODES = 10, 500
SAMPLED_ROWS, MANY_TERMS = 1000, 40


def size_on_front(rules: Rules) -> int:
    return len(rules) + terms_of(rules)


def undominated(scored: Iterable[tuple[Rules, float]]) -> list[tuple[Rules, float]]:
    """From the smallest up, the programs that do better than every smaller one."""
    front: list[tuple[Rules, float]] = []
    for rules, mean in sorted(scored, key=lambda each: (size_on_front(each[0]), -each[1])):
        if not front or mean > front[-1][1]:
            front.append((rules, mean))
    return front


def archived(state: PolicyState, rules: Rules, mean: float) -> PolicyState:
    """The state, whose archive has this program and its latest mean return, if that is good."""
    known = dict(zip(programs_in(state.archive), state.archive_returns.tolist(), strict=True))
    if known.get(rules) == mean:
        return state
    programs, means = zip(*undominated((known | {rules: mean}).items()), strict=True)
    tables = np.concatenate(list(map(table_of, programs)))
    return state._replace(archive=tables, archive_returns=np.array(means))


def add_front(
    report: Report,
    task: FeatureTask,
    state: PolicyState,
    saved: Rules,
    rng: np.random.Generator,
    map_: Map,
) -> list[Rules]:
    """Put the front in the report, and return its programs. The saved one is always among them.

    All are played on the same fresh episodes, the saved one first, for as long as time allows.
    """
    measured: dict[Rules, Array] = {}
    with contextlib.suppress(OutOfTime):
        candidates, length = _candidates(task, state, saved, rng), state.standing.length
        steps = np.clip(STEP_SHARE * state.effort, FEWEST_STEPS, MOST_STEPS)
        count = int(np.clip(steps / len(candidates) / length, FEWEST_EPISODES, MOST_EPISODES))
        cases = task.cases(count, rng)
        cases[:, 0] = task.world.largest_size
        for rules in candidates:
            measured[rules] = task.results(rules, cases, map_, length, roughly=True)
    if not measured:
        return []
    rivals = [each for each in measured if size_on_front(each) != size_on_front(saved)]
    best = undominated((each, measured[each][:, RETURN].mean()) for each in [saved, *rivals])
    front = sorted({saved, *(rules for rules, _ in best)}, key=size_on_front)
    report["front"] = [_row(task, rules, measured[rules], rules == saved) for rules in front]
    return front


def _row(task: FeatureTask, rules: Rules, results: Array, is_saved: bool) -> dict[str, float]:
    row = {"size": size_on_front(rules), "rules": len(rules), "terms": terms_of(rules)}
    returns = results[:, RETURN]
    figures = {"mean_return": float(returns.mean()), "standard_error": standard_error(returns)}
    if knows_success(task.world):
        figures["success"] = float(results[:, SUCCESS].mean())
    return {**row, **figures, "episodes": len(results), "saved": int(is_saved)}


def _candidates(
    task: FeatureTask, state: PolicyState, saved: Rules, rng: np.random.Generator
) -> list[Rules]:
    """The saved program, earlier champions, and what is left as the saved one loses its parts."""
    with one_thread_at_a_time():
        rows = joined_rows(task.traces(saved, task.cases(FEWEST_EPISODES // 2, rng), True))[0]
    rows = rows[:: 1 + len(rows) // SAMPLED_ROWS]
    champions = [each for each in programs_in(state.archive) if len(each) <= 3 * len(saved) + 10]
    found = [*_thinned(champions, MOST_SIZES // 2), *task.blind[:1]]
    remains = _thinned(list(_remains(task, saved, rows))[::-1], MOST_SIZES - len(found))
    return list(dict.fromkeys([saved, *remains, *found]))


def _thinned(programs: list[Rules], most: int) -> list[Rules]:
    places = np.linspace(0, len(programs) - 1, min(most, len(programs))).round()
    return [programs[int(place)] for place in places]


def _remains(task: FeatureTask, whole: Rules, rows: Array) -> Iterator[Rules]:
    """Each lacks the part of the one before whose loss changes the fewest actions."""
    schema, rules = task.schema, whole
    while size_on_front(rules) > 1:
        if terms_of(rules) <= MANY_TERMS:
            smaller = with_fewer_rules(rules)
            smaller += [
                closed([*rules[:n], without_test(rule, place), *rules[n + 1 :]])
                for n, rule in enumerate(rules)
                for place in range(len(rule.tests))
            ]
            smaller += with_fewer_terms(rules, rows, schema)
        elif len(rules) > 1:
            uses = np.bincount(fired_at(rules, rows, schema).clip(0), minlength=len(rules))
            kept = sorted(np.argsort(uses, kind="stable")[1 + len(rules) // 8 :])
            smaller = [closed([rules[place] for place in kept])]
        else:
            rounding = Rounding(rules, rows, schema)
            smaller = [rounding.rounded(0.1 * 1.5**power) for power in range(8)]
        smaller = [each for each in smaller if size_on_front(each) < size_on_front(rules)]
        if not smaller:
            return
        rules = min(smaller, key=lambda each: distance_between(whole, each, rows, schema))
        yield Rounding(rules, rows, schema).rounded(0.01, drops=False)
