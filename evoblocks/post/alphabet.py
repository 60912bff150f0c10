"""All that the creation operators know of a world."""

import numpy as np

from evoblocks.core.errors import InputError
from evoblocks.core.kernel import Array, copy_terms, record
from evoblocks.core.settings import Settings
from evoblocks.post.rule import MAX_LEFT
from evoblocks.post.strings import MAX_ACTIONS, StringWorld

MAX_PHRASES, PHRASE_LENGTH, MAX_EXCHANGES = 64, 3, 28

ALPHABET = record(
    gentle="?",
    merge_variables="?",
    hand_rate="f8",
    tie_share="f8",
    fields="i8",
    first_field="i8",  # 1 if field 0 is a hand
    literals="i8",
    actions="i8",
    done="i8",  # -1 if the world has no such action
    phrases="i8",
    phrase_size=("i8", MAX_PHRASES),
    phrase=("i2", (MAX_PHRASES, PHRASE_LENGTH)),
    exchanges="i8",
    mirror="i8",  # -1 if the world has none
    exchanged_fields=("i8", (MAX_EXCHANGES, 2)),
    exchanged_action=("i2", (MAX_EXCHANGES, MAX_ACTIONS)),
    spare=("i2", MAX_LEFT),  # working memory
)


def new_alphabet(world: StringWorld, settings: Settings) -> Array:
    alphabets = np.zeros(1, ALPHABET)
    alphabet, number = alphabets[0], world.actions.index
    copy_terms(alphabets, settings)
    alphabet["hand_rate"] *= world.hand
    alphabet["fields"], alphabet["first_field"] = world.fields, world.hand
    alphabet["literals"] = len(world.symbols) * world.literals
    alphabet["actions"] = len(world.actions)
    alphabet["done"] = number(world.done) if world.done else -1
    phrases = world.phrases or [[action] for action in world.actions if action != world.done]
    if max(map(len, phrases), default=9) > PHRASE_LENGTH or len(phrases) > MAX_PHRASES:
        raise InputError(
            f"a world takes 1 to {MAX_PHRASES} phrases of {PHRASE_LENGTH} actions at most"
        )
    alphabet["phrases"] = len(phrases)
    for index, phrase in enumerate(phrases):
        alphabet["phrase_size"][index] = len(phrase)
        alphabet["phrase"][index, : len(phrase)] = [number(action) for action in phrase]
    alphabet["exchanges"] = len(world.exchanges)
    alphabet["mirror"] = -1 if world.mirror is None else world.mirror
    for index, (first, second, renamed) in enumerate(world.exchanges):
        both_ways = {**renamed, **{new: old for old, new in renamed.items()}}
        alphabet["exchanged_fields"][index] = first, second
        images = [number(both_ways.get(action, action)) for action in world.actions]
        alphabet["exchanged_action"][index, : len(images)] = images
    return alphabets
