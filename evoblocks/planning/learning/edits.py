"""Vary a list of rules: blindly, or at a step where it goes wrong on a case."""

import random

import numpy as np

from evoblocks.planning.language.binder import (
    BEFORE,
    BINDING,
    RULE,
    bind,
    planned_rule,
    planned_rules,
)
from evoblocks.planning.language.rollout import LOOPED, STALLED, TOO_SLOW
from evoblocks.planning.language.rules import LiftedRule, Rules, tidied
from evoblocks.planning.language.tables import WORK
from evoblocks.planning.language.trees import decode, encode
from evoblocks.planning.language.words import ANY, Vocabulary
from evoblocks.planning.learning.case import Grade, TrainingCase
from evoblocks.planning.learning.drafts import Draft, random_rule, regressed_rule
from evoblocks.rules.operators import BORROW, DELETE, DROP, MOVE, rearranged

MAX_RULES = 40
TRIES = 6  # edits at one step
BLUR, REORDER = BORROW + 1, BORROW + 2


def blind_edit(rules: Rules, mate: Rules, vocabulary: Vocabulary, chance: random.Random) -> Rules:
    """An edit that all rule lists share; or one that blurs a term, or reorders variables."""
    (edit,) = chance.choices((DROP, DELETE, MOVE, BORROW, BLUR, REORDER), (7, 2, 4, 5, 2, 3))
    edited, index = list(rules), chance.randrange(len(rules))
    rule = edited[index]
    if edit < BLUR:
        parents = encode(rules, vocabulary), encode(mate, vocabulary)
        rng = np.array([chance.getrandbits(64)], np.uint64)
        codes = rearranged(edit, *parents, vocabulary.grammar.tables.arity, rng)
        known = {*rules, *mate}
        edited = [r if r in known else tidied(r, vocabulary) for r in decode(codes, vocabulary)]
    elif edit == BLUR and rule.tests:
        test = rule.tests[which := chance.randrange(len(rule.tests))]
        place = chance.randrange(len(test.terms) or 1)
        test = test._replace(
            terms=tuple(ANY if p == place else t for p, t in enumerate(test.terms))
        )
        edited[index] = tidied(rule._replace(tests=(*rule.without(which).tests, test)), vocabulary)
    elif edit == REORDER and rule.variables:
        order = list(range(rule.variables))
        place = chance.choice((0, chance.randrange(len(order))))
        order.insert(place, order.pop(chance.randrange(len(order))))
        edited[index] = tidied(rule, vocabulary, order)
    return tuple(dict.fromkeys(edited))[:MAX_RULES]


def aimed_edit(
    rules: Rules, case: TrainingCase, chance: random.Random, drift: float
) -> tuple[Rules, Grade] | None:
    """The first of a few edits at one step that does better on the case.

    Failing that, with the chance `drift`, one that at least does something else.
    """
    code = planned_rules(case.vocabulary, rules)
    before = case.grade(rules, code)
    trace = case.trace[: before.rollout.steps + 1].tolist()
    step = _suspect(case, rules, before, trace, chance)
    culprit = trace[step] if step < before.rollout.steps else None
    other = None
    for _ in range(TRIES):
        seed, edited = chance.getrandbits(63), None
        while edited is None or case.full:  # how much room a case has must not steer the run
            case.follow(code, step)
            edited = _edit_here(list(rules), case, culprit, random.Random(seed))
            edited = rules if edited is None else edited
        if edited == rules or len(edited) > MAX_RULES:
            continue
        after = case.grade(edited, planned_rules(case.vocabulary, edited))
        if after.distance < before.distance or after.unmet < before.unmet:
            return edited, after
        differs = (after.end, after.rollout[:2]) != (before.end, before.rollout[:2])
        if differs and after.rollout.outcome != TOO_SLOW:
            other = edited, after
    return other if chance.random() < drift else None


def _suspect(
    case: TrainingCase, rules: Rules, grade: Grade, trace: list[list[int]], chance: random.Random
) -> int:
    """A stall, a step of a loop, or a step that brings the goal no nearer."""
    outcome, steps, *_ = grade.rollout
    if steps and not grade.solved and case.space.whole and chance.random() < 0.6:
        distances = case.space.distances([step[BEFORE] for step in trace])
        return chance.choice(np.flatnonzero(distances == distances.min()).tolist())
    if not steps or (outcome == STALLED and chance.random() < 0.6):
        return steps
    if outcome == LOOPED and chance.random() < 0.5:
        states = [step[BEFORE] for step in trace]
        return chance.randrange(states.index(states[-1]), steps)
    if chance.random() < 0.2:
        return chance.randrange(steps)
    first = chance.randint(0, max(steps - 40, 0))
    code, weights = planned_rules(case.vocabulary, rules), []
    case.follow(code, first)
    estimate = case.estimate()
    for _ in range(min(steps, 40)):
        case.go_on(code, 1, case.work)
        rise = -estimate + (estimate := case.estimate())
        weights.append(0.01 if rise < 0 else 1 + 2 * min(rise, 10))
    return first + chance.choices(range(len(weights)), weights)[0]


def _edit_here(
    rules: list[LiftedRule], case: TrainingCase, culprit: list[int] | None, chance: random.Random
) -> Rules | None:
    """Narrow the rule that fires, loosen another until it does, or insert a new one."""
    fired = len(rules) if culprit is None else culprit[RULE]
    place = chance.choice((fired, chance.randint(0, fired), chance.randint(0, fired)))
    if culprit is not None and chance.random() < 0.45:
        if chance.random() < 0.1:
            rules.insert(chance.randint(fired, len(rules) - 1), rules.pop(fired))
            return tuple(rules)
        rule = _narrowed(rules[fired], culprit, case, chance)
        if chance.random() < 0.8:
            del rules[place := fired]
    elif rules and chance.random() < 0.2:
        rule = _loosened(rules.pop(index := chance.randrange(len(rules))), case, chance)
        place = index if index <= fired else place
    else:
        case.relax()
        rule = regressed_rule(case, chance) if chance.random() < 0.65 else None
        rule = rule or random_rule(case, chance)
        if culprit is not None and chance.random() < 0.15:
            del rules[place := fired]
    return None if rule is None else tuple(dict.fromkeys([*rules[:place], rule, *rules[place:]]))


def _narrowed(
    rule: LiftedRule, step: list[int], case: TrainingCase, chance: random.Random
) -> LiftedRule | None:
    """The rule, changed so that it should not choose this binding."""
    draft = Draft(case, rule, step[BINDING : BINDING + rule.variables], chance)
    style, about = chance.random(), None
    if style < 0.12:
        chance.shuffle(draft.order)
        return draft.rule()
    if style < 0.24 and draft.tests:
        del draft.tests[chance.randrange(len(draft.tests))]
    elif style < 0.4:
        count = len(draft.tests)
        if draft.add_test(True, 1.0) and len(draft.objects) > rule.variables:
            about = rule.variables
            del draft.tests[count + 1 :]
    elif style < 0.52 and draft.add_denial():
        return draft.rule()
    draft.add_test(False, about=about)
    return draft.rule()


def _loosened(rule: LiftedRule, case: TrainingCase, chance: random.Random) -> LiftedRule:
    while rule.conditions:
        case.memory[WORK] = case.work
        if bind(case.memory, planned_rule(case.vocabulary, rule), 0, case.trace[:1]):
            break
        rule = tidied(rule.without(chance.randrange(rule.conditions)), case.vocabulary)
    return rule
