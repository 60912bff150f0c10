"""Draw rules from the state of a case: by goal regression, or by lifting facts at random."""

import collections
import random

from evoblocks.planning.language.rules import (
    LOCAL,
    LiftedRule,
    filled,
    grounded,
    has_room,
    instances,
    tidied,
    variables_in,
)
from evoblocks.planning.language.tables import STATE
from evoblocks.planning.language.words import (
    ANY,
    GOAL,
    GOAL_NOT,
    Kind,
    Move,
    Test,
    constant,
)
from evoblocks.planning.learning.case import TrainingCase
from evoblocks.planning.planner.grounding import GroundAction

SPARE_VARIABLES = 8  # beyond an action's own
LONGEST_CHAIN = 40
MOST_REPEATS = 2  # of an action in a chain; with more, a rule would count, and fit only one size
Link = tuple[GroundAction, Test]  # an action, and the literal that it is there to bring about


class Draft:
    """A rule being written, and the `objects` that its variables stand for in the case's state."""

    def __init__(
        self, case: TrainingCase, rule: LiftedRule, objects: list[int], chance: random.Random
    ) -> None:
        self.case, self.chance, self.objects = case, chance, objects
        self.action, self.terms, self.tests = rule.action, rule.terms, list(rule.tests)
        self.denials, self.order = list(rule.denials), list(range(len(objects)))

    @classmethod
    def of_action(cls, case: TrainingCase, action: GroundAction, chance: random.Random) -> "Draft":
        bare = LiftedRule(action.schema, tuple(range(len(action.objects))))
        return cls(case, bare, list(action.objects), chance)

    def rule(self) -> LiftedRule | None:
        """None if it has too many variables."""
        draft = LiftedRule(self.action, self.terms, tuple(self.tests), tuple(self.denials))
        rule = tidied(draft, self.case.vocabulary, self.order)
        return rule if has_room(rule, len(self.terms) + SPARE_VARIABLES) else None

    def variable(self, item: int) -> int:
        self.order.append(len(self.objects))
        self.objects.append(item)
        return self.order[-1]

    def _on_objects(self, word: int, terms: list[int]) -> Test:
        """A variable that has no object yet becomes variable 0."""
        known = [*map(constant, self.objects), 0]
        return Test(word, True, filled(terms, known))

    def add_test(self, truth: bool, new_share: float = 0.0, about: int | None = None) -> bool:
        """Add a test that has this truth here. It may bring in a variable, or be `about` one."""
        chance, case = self.chance, self.case
        for attempt in range(30):
            word = chance.choice(case.words)
            terms = self._terms_for(word, truth and chance.random() < new_share)
            if terms is None or (about is not None and about not in terms and attempt < 25):
                continue
            if len(self.objects) in terms:
                if items := case.values(self._on_objects(word, terms)):
                    new = self.variable(chance.choice(items))
                    self.order.insert(chance.choice((0, chance.randint(0, new))), self.order.pop())
                    self.tests.append(Test(word, True, tuple(terms)))
                    self.add_test(True, new_share / 2, new)
                    return True
                continue
            test = Test(word, case.holds(self._on_objects(word, terms)) == truth, tuple(terms))
            # Most tests are false of most things, and so say little when negated.
            if truth and not test.positive and chance.random() < 0.6:
                continue
            needs = instances(case.vocabulary.schemas[self.action].precondition, self.terms)
            if test._replace(positive=not test.positive) not in (*needs, *self.tests) and (
                test not in (*needs, *self.tests)
            ):
                self.tests.append(test)
                return True
        return False

    def add_denial(self) -> bool:
        """Deny some tests that hold here together, for objects that the rule does not name."""
        known = len(self.objects)
        for _ in range(6):
            bare = LiftedRule(self.action, self.terms)
            inner = Draft(self.case, bare, list(self.objects), self.chance)
            if not inner.add_test(True, 1.0):
                return False
            tests = [test for test in inner.tests if max(test.terms, default=ANY) >= known]
            if len(tests) > 1 and (terms := variables_in(tests))[0] < known:
                names = {term: term if term < known else LOCAL + term for term in terms}
                self.denials.append(tuple(instances(tests, names)))
                return True
        return False

    def _terms_for(self, word: int, with_new: bool) -> list[int] | None:
        chance, sorts, vocabulary = self.chance, self.case.sorts, self.case.vocabulary
        _, kind, arity, _ = entry = vocabulary.words[word]
        new, move = len(self.objects), vocabulary.schemas[self.action].move
        if kind is Kind.CLOSER:
            if move is None or word not in (move.closer, move.closer_now):
                return None
            targets = [v for v, item in enumerate(self.objects) if item in sorts[word, 2]]
            target = new if with_new or not targets else chance.choice(targets)
            return list(filled(move.toward(len(self.terms)), [*self.terms, target]))
        fresh = chance.randrange(arity) if with_new and arity > 1 and kind is not Kind.SAME else -1
        terms: list[int] = []
        for place in range(arity):
            sort = sorts[word, place]
            fitting = [v for v, item in enumerate(self.objects) if item in sort and v not in terms]
            fitting += [constant(c) for c in range(len(vocabulary.constant_names)) if c in sort]
            if place == fresh:
                terms.append(new)
            elif fitting and (entry.is_path or kind is Kind.SAME or chance.random() < 0.75):
                terms.append(chance.choice(fitting))
            elif entry.is_path or kind is Kind.SAME or (not fitting and chance.random() < 0.6):
                return None
            else:
                terms.append(ANY)
        if terms and {*terms} <= {ANY, new} and (kind is Kind.STATIC or chance.random() < 0.5):
            return None
        return terms


def random_rule(case: TrainingCase, chance: random.Random) -> LiftedRule | None:
    """An action that is possible in the state last estimated, under a few tests that hold."""
    ground, possible = case.relaxation.ground, case.relaxation.possible()
    if not len(possible):
        return None
    schemas = ground.schemas_of(possible)
    choices = possible[schemas == chance.choice(sorted({*schemas.tolist()}))].tolist()
    choices = _shortest_plan(case, chance)[:1] or choices
    draft = Draft.of_action(case, ground.action(chance.choice(choices)), chance)
    if chance.random() < 0.5:
        chance.shuffle(draft.order)
    for _ in range(chance.randrange(4)):
        draft.add_test(True, 0.35)
    return draft.rule()


def regressed_rule(case: TrainingCase, chance: random.Random) -> LiftedRule | None:
    """The first action of a chain that leads to an unmet goal, under the reasons for that chain.

    If the relaxed plan has a truck drive to a parcel, load it and unload it at its goal, the rule
    is to drive toward a place where something lies that is wanted elsewhere.
    """
    plan = _shortest_plan(case, chance)
    if not (chain := _chain_in(plan, case, chance) if plan else _chain(case, chance)):
        return None
    repeats = collections.Counter(link[0].schema for link in chain if not _move(case, link))
    if max(repeats.values(), default=0) > MOST_REPEATS:
        return None
    draft, schemas = Draft.of_action(case, chain[0][0], chance), case.vocabulary.schemas
    kept = chance.choice((1.0, 1.0, 0.85, 0.7, 0.5))
    joined, denied = chance.choice((0.0, 0.5, 1.0)), chance.choice((0.0, 0.5, 1.0))
    foreseen = chance.choice((0.0, 1.0))
    sorts: list[Test] = []
    terms, at = list(draft.terms), 0
    while True:
        action, literal = chain[at]
        if move := _move(case, chain[at]):
            last = at
            while last + 1 < len(chain) and _same_graph(move, _move(case, chain[last + 1])):
                last += 1
            if last > at or chance.random() < 0.9:
                end, literal = chain[last]
                target = draft.variable(end.objects[schemas[end.schema].move.end])  # type: ignore[union-attr]
                if at == 0:
                    toward = filled(move.toward(len(terms)), [*terms, target])
                    draft.tests.append(_closer(draft, move, toward))
                terms[move.end], at = target, last
        effects = instances(schemas[action.schema].effect, terms)
        link = next((each for each in effects if _ground(each, draft.objects) == literal), None)
        if link is None:
            return None
        if (at := at + 1) == len(chain):
            break
        if chance.random() < denied * kept:
            vague = chance.randrange(3 * len(link.terms) + 1) if len(link.terms) > 1 else -1
            missing = tuple(ANY if place == vague else t for place, t in enumerate(link.terms))
            draft.tests.append(Test(link.word, not link.positive, missing))
        terms = _terms_of(draft, chain[at][0], literal, link, joined)
        travels = _move(case, chain[at]) is not None and chance.random() < 0.8
        for test in instances(schemas[chain[at][0].schema].precondition, terms):
            if case.vocabulary.is_sort(test.word):
                sorts.append(test)
            elif test.positive and not travels and chance.random() < kept:
                if case.holds(draft._on_objects(test.word, list(test.terms))):
                    draft.tests.append(test)
                elif test != link and chance.random() < foreseen:
                    _add_means(draft, test, sorts)
    if case.relaxation.ground.number_of(chain[-1][1]) not in case.relaxation.ground.goals:
        if chance.random() < 0.5:
            draft.tests.append(link._replace(positive=not link.positive))
    elif chance.random() < 0.9:
        goal = link.word + (GOAL if link.positive else GOAL_NOT)
        draft.tests.append(Test(goal + (chance.random() < 0.85), True, link.terms))
    if chance.random() < 0.8:
        draft.tests = _connected(draft.tests, set(draft.terms))
    draft.tests += [test for test in sorts if _narrows(draft, test)]
    if (style := chance.random()) < 0.5:
        draft.order.reverse()  # choose the goal first
    elif style < 0.75:
        chance.shuffle(draft.order)
    if chance.random() < 0.25:
        draft.add_test(True, 0.2)
    return draft.rule()


def _closer(draft: Draft, move: Move, toward: tuple[int, ...]) -> Test:
    """Mostly by a way around the obstacles, if the move has any and there is such a way."""
    around = move.closer_now in draft.case.words and draft.chance.random() < 0.7
    if around and draft.case.holds(draft._on_objects(move.closer_now, list(toward))):
        return Test(move.closer_now, True, toward)
    return Test(move.closer, True, toward)


def _add_means(draft: Draft, need: Test, sorts: list[Test]) -> None:
    """Say why a need that is off the chain can be met: the truck can get there to unload."""
    case, relaxation = draft.case, draft.case.relaxation
    number = relaxation.ground.number_of(literal := _ground(need, draft.objects))
    if relaxation.supporter[number] < 0:
        return
    action = relaxation.ground.action(relaxation.supporter[number])
    schema = case.vocabulary.schemas[action.schema]
    effect = next(each for each in schema.effect if _ground(each, action.objects) == literal)
    terms = dict(zip(effect.terms, need.terms, strict=True))
    for test in schema.precondition:
        if case.vocabulary.is_sort(test.word) and test.terms[0] in terms:
            sorts += instances([test], terms)
    move = schema.move
    if move and move.reach in case.words and move.predicate == need.word and move.end in terms:
        now = [len(draft.objects) if term == move.end else terms[term] for term in effect.terms]
        places = case.values(draft._on_objects(need.word, now))
        if places and {*move.owner} <= terms.keys():
            same = [variable for variable, item in enumerate(draft.objects) if item == places[0]]
            known = [v for v in same if v < len(draft.terms) and v not in need.terms]
            start = known[0] if known else draft.variable(places[0])
            draft.tests += instances([effect], terms | {move.end: start})
            way = (start, terms[move.end], *filled(move.owner, terms))
            draft.tests.append(Test(move.reach, True, way))


def _shortest_plan(case: TrainingCase, chance: random.Random) -> list[int]:
    """Half of the time, if the case is small enough to know one."""
    known = chance.random() < 0.5 and case.space.whole and not case.full
    return case.space.plan(int(case.memory[STATE]), chance) if known else []


def _chain_in(plan: list[int], case: TrainingCase, chance: random.Random) -> list[Link]:
    """From the plan's first action, through some of the later ones that each makes possible."""
    ground, chain, at = case.relaxation.ground, list[Link](), 0
    actions, effects = [ground.action(each) for each in plan], list(map(ground.effects, plan))
    while len(chain) < 2 or chance.random() < 0.7:
        links, standing = [], effects[at]
        for later in range(at + 1, len(plan)):
            links += [(later, each) for each in standing if each in actions[later].needs]
            standing = [each for each in standing if each ^ 1 not in effects[later]]
        if not (links := links + [(len(plan), each) for each in standing if each in ground.goals]):
            break
        later, literal = chance.choice(links)
        chain.append((actions[at], ground.literal(literal)))
        if (at := later) == len(plan):
            break
    return chain


def _chain(case: TrainingCase, chance: random.Random) -> list[Link]:
    relaxation = case.relaxation
    cost, supporter = relaxation.cost, relaxation.supporter
    unmet = [goal for goal in relaxation.ground.goals if supporter[goal] >= 0]
    if unmet and chance.random() < 0.4:
        unmet = [min(unmet, key=cost.__getitem__)]
    chain: list[Link] = []
    while unmet and len(chain) < LONGEST_CHAIN:
        literal = chance.choice(unmet)
        action = relaxation.ground.action(supporter[literal])
        chain.append((action, relaxation.ground.literal(literal)))
        unmet = [need for need in action.needs if cost[need]]
    return [] if unmet else chain[::-1]


def _ground(test: Test, objects: list[int] | tuple[int, ...]) -> Test:
    return Test(test.word, test.positive, grounded(test.terms, objects))


def _move(case: TrainingCase, link: Link) -> Move | None:
    """The move, if that is what the action is taken for and its graph is worth searching."""
    move, literal = case.vocabulary.schemas[link[0].schema].move, link[1]
    if move and move.closer in case.words and move.predicate == literal.word and literal.positive:
        return move
    return None


def _same_graph(move: Move, other: Move | None) -> bool:
    return other is not None and other.closer == move.closer


def _terms_of(
    draft: Draft, action: GroundAction, literal: Test, link: Test, joined: float
) -> list[int]:
    """Terms for the next action: those of the link that enables it, and others old or new."""
    terms: dict[int, int] = {}
    for test in draft.case.vocabulary.schemas[action.schema].precondition:
        if _ground(test, action.objects) == literal:
            terms |= dict(zip(test.terms, link.terms, strict=True))
    for number, item in enumerate(action.objects):
        if number not in terms:
            same = [variable for variable, other in enumerate(draft.objects) if other == item]
            reused = same and draft.chance.random() < joined
            terms[number] = same[-1] if reused else draft.variable(item)
    return [terms[number] for number in range(len(action.objects))]


def _connected(tests: list[Test], reached: set[int]) -> list[Test]:
    """The tests that shared variables tie to the action."""
    while True:
        near = [test for test in tests if not test.terms or not reached.isdisjoint(test.terms)]
        more = reached.union(term for test in near for term in test.terms if term >= 0)
        if more == reached:
            return near
        reached = more


def _narrows(draft: Draft, sort: Test) -> bool:
    """Whether the rule has the variable of this test of a type, and leaves its type open."""
    case, (variable,) = draft.case, sort.terms
    tests = [*draft.tests, *case.vocabulary.schemas[draft.action].precondition]
    known = [
        case.sorts[test.word, test.terms.index(variable)]
        for test in tests
        if test.positive and variable in test.terms
    ]
    return (
        sort.positive and bool(known) and not set.intersection(*known) <= case.sorts[sort.word, 0]
    )
