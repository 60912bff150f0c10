"""Carry rules from the schema that their file declares to the schema of a world."""

from evoblocks.core.errors import InputError
from evoblocks.worlds.features import CATEGORY, Schema
from evoblocks.worlds.language.rules import (
    CONSTANT,
    Comparison,
    FeatureRule,
    Rules,
    Terms,
    can_be_added,
    is_sound,
)


def refuse_other_actions(own: Schema, world: Schema) -> None:
    """Raise InputError unless every action that a program may give is one of the world's."""
    ours, theirs = own.continuous, world.continuous
    if bool(ours) != bool(theirs):
        kinds = ("a list", "continuous")[:: 1 if ours else -1]
        raise InputError(f"the world's actions are {kinds[0]}, but the program's are {kinds[1]}")
    if strays := [action for action in own.actions if action not in world.actions]:
        raise InputError(f"the world has no action {strays[0]!r:.40}")
    if ours and theirs:
        if len(ours.names) != len(theirs.names):
            raise InputError(
                f"the world's action has {len(theirs.names)} parts, not {len(ours.names)}"
            )
        if (ours.bounds.clip(theirs.bounds[:, :1], theirs.bounds[:, 1:]) != ours.bounds).any():
            raise InputError("the program's actions go beyond the bounds of the world's")


def translated(rules: Rules, own: Schema, world: Schema) -> Rules:
    """A feature is known by its place in an observation, and an action by its value."""
    refuse_other_actions(own, world)
    if (
        own.continuous
        and world.continuous
        and (own.continuous.bounds != world.continuous.bounds).any()
    ):
        raise InputError("the program clips its actions to other bounds than the world's")
    places = {(each.path, each.digit): place for place, each in enumerate(world.features)}
    sources = {each.name: (each.path, each.digit) for each in world.features}

    def feature(place: int) -> int:
        name, _, path, digit, _ = own.features[place]
        if (path, digit) not in places or sources.get(name, (path, digit)) != (path, digit):
            raise InputError(f"the world has no feature {name!r:.40} in that place")
        return places[path, digit]

    def terms(given: Terms) -> Terms:
        if not can_be_added(moved := tuple((feature(f), weight) for f, weight in given), world):
            raise InputError("a sum has a feature that is a category in this world")
        return moved

    def test(old: Comparison) -> Comparison:
        other = CONSTANT if old.other == CONSTANT else feature(old.other)
        new = old._replace(feature=feature(old.feature), other=other, terms=terms(old.terms))
        kinds = own.features[old.feature].kind, world.features[new.feature].kind
        if kinds[0] == CATEGORY and other == CONSTANT:
            new = new._replace(constant=float(world.codes.get(own.symbols[int(old.constant)], -1)))
        if kinds.count(CATEGORY) == 1 or not is_sound(new, world):
            name = own.features[old.feature].name
            raise InputError(f"in this world {name!r:.40} cannot be tested as the program does")
        return new

    return tuple(
        FeatureRule(
            tuple(map(test, rule.tests)),
            0 if rule.outputs else world.actions.index(own.actions[rule.action]),
            tuple(each._replace(terms=terms(each.terms)) for each in rule.outputs),
        )
        for rule in rules
    )
