"""Cube programs as DEAP trees. A program of two rules for the edge DF is, for example,

    Either(Rule(cubie_DF, at_RF, F), Rule(cubie_DF, at_FU, Then(Ui, Then(Ri, Then(F, R)))))

where Ri stands for R'. Trees are built balanced, since Python compiles only shallow ones.
"""

import functools
import operator
from collections.abc import Sequence

from deap import gp

from evoblocks.post.cube.geometry import PLACES, TURNS, cubie_names, puzzle_of
from evoblocks.post.cube.notation import CaseRule, spelling_of
from evoblocks.post.cube.scramble import names_of_turns
from evoblocks.post.rule import MAX_RIGHT
from evoblocks.rules.grammar import Individual, Marker, Node, check_types


class CubeRules(Marker): ...


class Cubie(Marker): ...


class CubiePlace(Marker): ...


class CubeTurns(Marker): ...


class CaseTable(tuple[CaseRule, ...]):
    """What a tree compiles to. Call it as you would a `CubeProgram`."""

    def __call__(self, observation: Sequence[str | Sequence[str]]) -> list[str]:
        goal, cube = (each.split() if isinstance(each, str) else each for each in observation)
        first = next((pair for pair in zip(goal, cube, strict=False) if pair[0] != pair[1]), None)
        matching = (rule for rule in self if (PLACES[rule.home], PLACES[rule.place]) == first)
        return next((names_of_turns(rule.turns) for rule in matching), [])


def _either(first: CaseTable, second: CaseTable) -> CaseTable:
    return CaseTable(first + second)


def _rule(home: int, place: int, turns: tuple[int, ...]) -> CaseTable:
    """A rule for a cubie that is home, or with more turns than a rule may have, is left out."""
    kept = place != home and len(turns) <= MAX_RIGHT
    return CaseTable([CaseRule(home, place, turns)] if kept else [])


def _turn_name(turn: int) -> str:
    return TURNS[turn].replace("'", "i")


@functools.cache
def cube_pset(side: int) -> gp.PrimitiveSetTyped:
    puzzle, pset = puzzle_of(side), gp.PrimitiveSetTyped(f"cube{side}", [], CubeRules)
    pset.addPrimitive(_either, [CubeRules, CubeRules], CubeRules, "Either")
    pset.addPrimitive(_rule, [Cubie, CubiePlace, CubeTurns], CubeRules, "Rule")
    pset.addPrimitive(operator.add, [CubeTurns, CubeTurns], CubeTurns, "Then")
    pset.addTerminal(CaseTable(), CubeRules, "no_rules")
    pset.addTerminal((), CubeTurns, "no_turns")
    for name in cubie_names(puzzle):
        pset.addTerminal(PLACES.index(name), Cubie, f"cubie_{name}")
    for place, name in enumerate(spelling_of(puzzle).symbols):
        pset.addTerminal(place, CubiePlace, f"at_{name}")
    for turn in range(puzzle.turn_count):
        pset.addTerminal((turn,), CubeTurns, _turn_name(turn))
    return pset


def tree_of_rules(side: int, rules: Sequence[CaseRule]) -> Individual:
    branches = [
        [
            *("Rule", f"cubie_{PLACES[home]}", f"at_{PLACES[place]}"),
            *_balanced("Then", [[_turn_name(turn)] for turn in turns], "no_turns"),
        ]
        for home, place, turns in rules
    ]
    return Individual(map(cube_pset(side).mapping.get, _balanced("Either", branches, "no_rules")))


def _balanced(joint: str, branches: list[list[str]], nothing: str) -> list[str]:
    if len(branches) < 2:
        return branches[0] if branches else [nothing]
    halves = branches[: len(branches) // 2], branches[len(branches) // 2 :]
    return [joint, *_balanced(joint, halves[0], nothing), *_balanced(joint, halves[1], nothing)]


def rules_of_tree(side: int, tree: Sequence[Node]) -> CaseTable:
    """What `gp.compile` gives, for a tree of any depth."""
    check_types(tree, CubeRules)
    meanings = cube_pset(side).context
    values: list[object] = []
    for node in reversed(tree):
        arguments = [values.pop() for _ in range(node.arity)]
        values.append(meanings[node.name](*arguments) if arguments else meanings[node.name])
    return values[0]  # type: ignore[return-value]
