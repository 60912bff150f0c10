"""How a program becomes the champion, on fixed trials; and the solver, on fresh episodes."""

import numpy as np

from evoblocks.core.kernel import Array
from evoblocks.core.mapping import Map
from evoblocks.worlds.language.episodes import RETURN, STEPS, SUCCESS, Arena, standard_error
from evoblocks.worlds.language.pruning import TOLERANCE, Pruner
from evoblocks.worlds.language.rules import Rules, rules_in, table_of
from evoblocks.worlds.search.state import PolicyState, Solver

TRIALS = 200
EXAM_STEPS, PRUNING_STEPS, SHORTENING_STEPS = 80_000, 500_000, 600_000


def crowned(arena: Arena, state: PolicyState, rules: Rules, map_: Map) -> PolicyState:
    results = arena.results(rules, state.trials, map_, hasty=True)
    state = state._replace(champion=table_of(rules), results=results)
    return state.spending(results[:, STEPS].sum())


def challenged(arena: Arena, state: PolicyState, rules: Rules, by: int, map_: Map) -> PolicyState:
    """The challenger plays ever more trials, the champion's worst first, while it may win."""
    old, measure = state.results, arena.measure
    if not len(old):
        return crowned(arena, state._replace(finder=by), rules, map_)
    if np.array_equal(table := table_of(rules), state.champion):
        return state
    shorter = len(table) < len(state.champion)
    worst = np.lexsort((old[:, RETURN], old[:, measure]))[:3]
    order = np.concatenate([worst, np.setdiff1d(np.arange(len(old)), worst)])
    new, done = old.copy(), 0
    for end in (3, 10, 25, 60, 120, len(old)):
        if len(places := order[done:end]):
            new[places] = arena.results(rules, state.trials[places], map_, hasty=True)
        state, done = state.spending(new[places, STEPS].sum()), end
        gains = (new - old)[order[3:end] if end > 3 else worst]
        hope = gains[:, measure].mean() + standard_error(gains[:, measure])
        total = (new - old).sum(axis=0)
        ahead = (total[measure], total[RETURN], shorter) > (0, 0, False)
        if not ahead if end in (3, len(old)) else hope < 0:
            return state
    gain = new[:, measure] - old[:, measure]
    if gain.mean() > 2 * standard_error(gain):
        state = state.waiting()._replace(improved_at=state.effort)
    return state._replace(champion=table, results=new, finder=by)


def is_good_enough(arena: Arena, state: PolicyState, results: Array, errors: float) -> bool:
    """By so many standard errors."""
    returns = results[:, RETURN]
    assured = returns.mean() - errors * standard_error(returns)
    is_worse = state.has_solver and arena.on_return and assured < state.solver.bar - 1e-9
    return arena.meets_goal(results, errors) and not is_worse


def examined(
    arena: Arena, state: PolicyState, bar: float | None, rng: np.random.Generator, map_: Map
) -> tuple[PolicyState, bool]:
    """Try the champion on many new episodes. Pruned, it is the solver; or they become trials.

    With no `bar`, later solvers must do about as well as the first.
    """
    rules = rules_in(state.champion)
    count = int(np.clip(EXAM_STEPS / state.results[:, STEPS].mean(), TRIALS, 20_000))
    results = arena.results(rules, cases := arena.cases(count, rng), map_)
    state = state.spending(results[:, STEPS].sum())
    if is_good_enough(arena, state, results, errors=2):
        pruner, returns = Pruner(arena, rules, cases, PRUNING_STEPS, map_), results[:, RETURN]
        table, state = table_of(pruner.pruned()), state.spending(pruner.steps)
        if bar is None:
            bar = float(returns.mean() - 2 * standard_error(returns) - TOLERANCE * returns.std())
        solver = state.solver._replace(shortened=True)
        if not state.has_solver:
            until = state.effort + max(state.effort // 2, SHORTENING_STEPS)
            solver = Solver(finder=state.finder, bar=bar, until=until)
        mean, success = pruner.means
        solver = solver._replace(table=table, mean_return=mean, success=success)
        return state.waiting()._replace(solver=solver), True
    failed = np.flatnonzero(results[:, SUCCESS] == 0)[: TRIALS // 10]
    if arena.target is not None or not len(failed):  # the champion was lucky in the old trials
        return state.waiting()._replace(trials=cases[:TRIALS], results=results[:TRIALS]), False
    trials = np.concatenate([state.trials[len(failed) :], cases[failed]])
    results = np.concatenate([state.results[len(failed) :], results[failed]])
    return state._replace(trials=trials, results=results), False
