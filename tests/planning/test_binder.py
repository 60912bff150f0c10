"""The binder, rollouts and relaxed plans, against plain models, on random domains."""

import itertools
import math

from hypothesis import given, settings
from hypothesis import strategies as st

from evoblocks.planning.language import binder, rollout, words
from evoblocks.planning.language.fail_first import fail_first
from evoblocks.planning.language.rules import LOCAL, LiftedRule, renumbered, variables_in
from evoblocks.planning.language.solving import attempt, scene_for
from evoblocks.planning.language.tables import WORK
from evoblocks.planning.language.trees import decode, encode
from evoblocks.planning.language.words import ANY, Kind, Vocabulary, constant
from evoblocks.planning.learning.case import TrainingCase
from evoblocks.planning.pddl.domain import read_domain
from evoblocks.planning.pddl.plan import Execution
from evoblocks.planning.pddl.problem import read_problem
from evoblocks.planning.planner.relaxed import LOST

CHANGING, FIXED = {"z": 0, "u": 1, "on": 2, "w": 4}, {"edge": 2, "s": 1}
STEPS = 12
GATES = "(not (on c ?y)) (not (u ?y))"


def literals(chance, predicates, terms, count, negated):
    for name in chance.choices(list(predicates), k=count):
        atom = f"({name} {' '.join(chance.choices(terms, k=predicates[name]))})"
        yield f"(not {atom})" if chance.random() < negated else atom


def random_problem(chance, idle=0):
    """`idle` objects come first and take no part, so that the others lie in later words."""
    actions = []
    for number in range(2):
        terms = ["?x", "?y", "?x", "?y", "c"]
        needs = literals(chance, CHANGING | FIXED | {"=": 2}, terms, chance.randint(0, 2), 0.4)
        effect = literals(chance, CHANGING, terms, chance.randint(1, 3), 0.4)
        actions.append(
            f"(:action a{number} :parameters (?x - thing ?y - (either small other))"
            f" :precondition (and {' '.join(needs)}) :effect (and {' '.join(effect)}))"
        )
    declared = (f"({name} {'?v ' * arity})" for name, arity in (CHANGING | FIXED).items())
    domain = f"""(define (domain d) (:types small - thing other) (:constants c - small)
        (:predicates {" ".join(declared)}) {" ".join(actions)}
        (:action go :parameters (?x ?y) :precondition (and (u ?x) (edge ?x ?y) {GATES})
          :effect (and (not (u ?x)) (u ?y)))
        (:action all :parameters (?x) :precondition (s ?x)
          :effect (and (z) (on ?x c) (w ?x ?x c c))))"""
    names = ["c", "p", "q", "r"]
    init = [*literals(chance, CHANGING | FIXED, names, 9, 0), *literals(chance, FIXED, names, 6, 0)]
    goal = [*literals(chance, CHANGING, names, 2, 0.3), *literals(chance, {"on": 2}, names, 2, 0)]
    problem = f"""(define (problem p)
        (:objects {" ".join(f"i{n} - object" for n in range(idle))} p - thing q - small r - other)
        (:init {" ".join(init)}) (:goal (and {" ".join(goal[: chance.randint(1, 4)])})))"""
    return read_problem("problem", read_domain("domain", domain), problem)


def random_tests(chance, vocabulary, named):
    for _ in range(chance.randint(0, 3)):
        number = chance.choice([*range(len(vocabulary.words)), *[*vocabulary.gates] * 3])
        word = vocabulary.words[number]
        terms = chance.choices(named if word.is_path else [*named, ANY, ANY], k=word.arity)
        yield words.Test(number, chance.random() < 0.6, tuple(terms))


def random_rule(chance, vocabulary, variables):
    named = [*range(variables), *range(variables), constant(0)]
    tests, own = tuple(random_tests(chance, vocabulary, named)), [LOCAL, LOCAL + 1][:variables]
    count = chance.choice((0, 0, 1, 2))
    denials = tuple(tuple(random_tests(chance, vocabulary, named + own * 2)) for _ in range(count))
    action = chance.randrange(len(vocabulary.schemas))
    terms = tuple(chance.choices(named, k=vocabulary.schemas[action].arity))
    return renumbered(LiftedRule(action, terms, tests, denials))


def distance(edges, start, end):
    near, steps = {start}, 0
    while end not in near:
        if near == (near := near | {b for a, b in edges if a in near}):
            return math.inf
        steps += 1
    return steps


def means(word, objects, execution):
    """What the manual says of each word. None stands for `_`."""
    problem = execution.problem

    def facts(atoms, name=word.source):
        return {atom[1:] for atom in atoms if atom[0] == name}

    true = facts(execution.state)
    goal, denied = ([a for each, a in problem.goal if each == sign] for sign in (True, False))

    def placed(x, above=()):
        under = {b for a, b in true if a == x}
        agrees = x not in above and under == {b for a, b in facts(goal) if a == x}
        return agrees and all(placed(y, (*above, x)) for y in under)

    if word.kind is Kind.CHAIN:
        edges = facts(goal, word.source[5:]) if word.source.startswith("goal_") else true
        return 0 < distance(edges, *objects) < math.inf
    if word.is_path:
        edges = facts(execution.state, "edge")
        if "_now_" in word.name:
            edges = {(a, b) for a, b in edges if not {("on", "c", b), ("u", b)} & execution.state}
        if word.kind is Kind.REACH:
            return distance(edges, *objects) < math.inf
        x, y, z = objects
        return distance(edges, y, z) < distance(edges, x, z)
    table = {
        Kind.GOAL: lambda: facts(goal),
        Kind.WANTED: lambda: facts(goal) - true,
        Kind.GOAL_NOT: lambda: facts(denied),
        Kind.UNWANTED: lambda: facts(denied) & true,
        Kind.PLACED: lambda: {(x,) for x in problem.objects if placed(x)},
        Kind.SAME: lambda: {(x, x) for x in problem.objects},
        Kind.TYPE: lambda: {
            (x,) for x in problem.objects_of(frozenset(word.name[3:].split("_or_")))
        },
    }.get(word.kind, lambda: true)()
    return any(all(a in (None, b) for a, b in zip(objects, fact, strict=True)) for fact in table)


def all_hold(vocabulary, tests, values, execution):
    return all(
        means(vocabulary.words[word], [*map(values.get, terms)], execution) == positive
        for word, positive, terms in tests
    )


def is_met(vocabulary, denial, values, execution):
    own = [term for term in variables_in(denial) if term >= LOCAL]
    return any(
        all_hold(vocabulary, denial, values | dict(zip(own, objects, strict=True)), execution)
        for objects in itertools.product(execution.problem.objects, repeat=len(own))
    )


def plain_step(vocabulary, rules, execution):
    for rule in rules:
        for binding in itertools.product(execution.problem.objects, repeat=rule.variables):
            values = {**dict(enumerate(binding)), ANY: None, constant(0): "c"}
            step = (vocabulary.schemas[rule.action].name, *map(values.get, rule.terms))
            if (
                all_hold(vocabulary, rule.tests, values, execution)
                and not any(is_met(vocabulary, each, values, execution) for each in rule.denials)
                and execution._try(step) is None
            ):
                return True
    return False


def plain_rollout(vocabulary, rules, problem):
    execution, seen = Execution(problem), []
    while execution.unmet:
        if execution.state in seen:
            return rollout.LOOPED, execution.steps
        seen.append(set(execution.state))
        if len(execution.steps) == STEPS:
            return rollout.TOO_LONG, execution.steps
        if not plain_step(vocabulary, rules, execution):
            return rollout.STALLED, execution.steps
    return rollout.AT_GOAL, execution.steps


def has_one_graph(vocabulary):
    return [schema.name for schema in vocabulary.schemas if schema.move] == ["go"]


@settings(max_examples=100)
@given(st.randoms(use_true_random=True), st.sampled_from([0] * 5 + [60, 62, 130]))
def test_a_rollout_is_the_plain_one(chance, idle):
    problem = random_problem(chance, idle)
    vocabulary = Vocabulary(problem.domain)
    for _ in range(4 if has_one_graph(vocabulary) else 0):
        rules = tuple(random_rule(chance, vocabulary, 1 if idle else 4) for _ in range(3))
        assert decode(encode(rules, vocabulary), vocabulary) == rules
        scene = scene_for(vocabulary, problem, rules)
        scene._slots = 2  # so that it must grow, perhaps in mid-plan
        scene.enlarge()
        scene.steps = 2  # and so that a loop spans several stretches
        assert attempt(scene, rules, STEPS)[:2] == plain_rollout(vocabulary, rules, problem)


@settings(max_examples=100)
@given(st.randoms(use_true_random=True), st.sampled_from([0, 0, 59, 62]))
def test_both_searches_find_the_same_binding(chance, idle):
    problem = random_problem(chance, idle)
    vocabulary = Vocabulary(problem.domain)
    rules = tuple(random_rule(chance, vocabulary, 4) for _ in range(20))
    scene = scene_for(vocabulary, problem, rules)
    scene._slots *= 8  # room for all distances
    scene.enlarge()
    for rule in rules:
        code, found = binder.planned_rule(vocabulary, rule, True), scene.trace[:2] * 0
        scene.memory[WORK] = 10**9
        count = binder.bind(scene.memory, code, 0, found[:1])
        if count or code[1] == code[2]:  # no check with no variable has failed
            assert fail_first(scene.memory, code, 0, found[1:]) == count
            assert found[0].tolist() == found[1].tolist()


@settings(max_examples=40)
@given(st.randoms(use_true_random=True))
def test_a_case_starts_afresh_and_knows_what_is_in_reach(chance):
    problem = random_problem(chance)
    vocabulary, names = Vocabulary(problem.domain), list(problem.objects)
    case = TrainingCase(vocabulary, problem, range(len(vocabulary.words)), names)
    rules = [(random_rule(chance, vocabulary, 3),) for _ in range(4)]
    codes = [binder.planned_rules(vocabulary, each) for each in rules]
    pairs = list(zip(rules, codes, strict=True))
    assert [case.grade(*each) for each in pairs] == [case.grade(*each) for each in pairs[::-1]][
        ::-1
    ]

    start, reached, layers = Execution(problem), set(), {}
    for layer in range(1, 30):
        before = set(reached)
        for action in problem.domain.actions.values():
            for objects in itertools.product(*map(problem.objects_of, action.parameters.values())):
                value = dict(zip(action.parameters, objects, strict=True)).get
                needs, effect = (
                    {(sign, tuple(map(value, atom, atom))) for sign, atom in each}
                    for each in (action.precondition, action.effect)
                )
                if all(start.holds(atom) == sign for sign, atom in needs - before):
                    reached |= effect
                    layers = dict.fromkeys(effect, layer) | layers
        if reached == before:
            break
    case.follow(codes[0], 0)
    lost = len(start.unmet - reached)
    steps = case.relax() - LOST * lost
    depth = max((layers[goal] for goal in start.unmet & reached), default=0)
    assert depth <= steps <= case.relaxation.cost[case.relaxation.ground.goals].sum()
    assert steps < LOST and bool(steps) == bool(depth)
