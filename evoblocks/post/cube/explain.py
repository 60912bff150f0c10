"""Cube rules in words, cubie by cubie."""

import itertools
from collections.abc import Sequence

from evoblocks.post.cube.geometry import PLACES, Puzzle
from evoblocks.post.cube.notation import CaseRule
from evoblocks.post.cube.proof import moved_places
from evoblocks.post.cube.scramble import names_of_turns

LEGEND = (
    "A cubie is named by the faces that it belongs on, and a place by the faces that its stickers\n"
    "are on now: the edge DF is at RU when its D sticker is on face R and its F sticker on face U."
)


def cubie_in_words(home: int) -> str:
    return f"the {'corner' if len(PLACES[home]) == 3 else 'edge'} {PLACES[home]}"


def outcome_in_words(puzzle: Puzzle, rule: CaseRule) -> str:
    """What the rule's turns do to its cubie, and to those before it."""
    homes, moved = puzzle.homes.tolist(), moved_places(rule.turns)
    disturbed = [PLACES[each] for each in homes[: homes.index(rule.home)] if moved[each] != each]
    end = moved[rule.place]
    outcome = "goes home" if end == rule.home else f"goes to {PLACES[end]}"
    return outcome + (f", and displaces {' '.join(disturbed)}," if disturbed else "")


def _heading(puzzle: Puzzle, home: int) -> str:
    homes = puzzle.homes.tolist()
    stage = homes.index(home)
    after = f", once the cubies up to {PLACES[homes[stage - 1]]} are home" if stage else ""
    return f"Cubie {stage + 1} of {len(homes)} is {cubie_in_words(home)}{after}."


def explained(puzzle: Puzzle, rules: Sequence[CaseRule | None], lines: Sequence[str]) -> str:
    """Each rule under the heading of its cubie. One of another shape is given as its line."""
    parts = [LEGEND]
    for home, group in itertools.groupby(enumerate(rules), lambda each: each[1] and each[1].home):
        parts += ["", "Rules of another shape." if home is None else _heading(puzzle, home)]
        for index, rule in group:
            words = lines[index]
            if rule is not None:
                turns = " ".join(names_of_turns(rule.turns)) or "no turns"
                words = f"From {PLACES[rule.place]} it {outcome_in_words(puzzle, rule)} by {turns}"
            parts.append(f"{index + 1:5}. {words}")
    return "\n".join(parts)


def summarised(puzzle: Puzzle, rules: Sequence[CaseRule]) -> str:
    """A line for each cubie that has rules, with the first of them as an example."""
    parts = ["Cubie  Rules  Turns    For example"]
    for home in puzzle.homes.tolist():
        if own := [rule for rule in rules if rule.home == home]:
            lengths = [len(rule.turns) for rule in own]
            span = f"{min(lengths)} to {max(lengths)}"
            example = f"from {PLACES[own[0].place]}: {' '.join(names_of_turns(own[0].turns))}"
            parts.append(f"{PLACES[home]:5}  {len(own):5}  {span:8} {example}")
    return "\n".join(parts)
