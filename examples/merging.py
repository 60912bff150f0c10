"""Merge T-R programs for several goals into one smaller program that shares their common steps.

Srinivasan's paper wants the regression property so that programs can be merged by John's SQUISH.
We have not seen the memo that it cites, so this follows only the paper's one-sentence description.

A program with the regression property works its way up its list of rules, so its rules are its
steps in order. The lists are lined up where they make the same move, and each rule is kept to its
own goal by a test such as `Goal(0)`. Two rules with the same move then become one, whenever every
goal is still reached from every state with the regression property.
"""

import argparse
import difflib
import itertools

import numpy as np

import evoblocks

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("goals", nargs="*", default=["0 1 2 3", "0 1 3 2", "0 1 2 | 3"])
parser.add_argument("--seed", type=int, default=1)
flags = parser.parse_args()

searches = [
    evoblocks.teleo_reactive(goal=goal, regression=True, vocabulary="clear", seed=flags.seed)
    for goal in flags.goals
]
world = evoblocks.BlocksTable(searches[0].settings.blocks)

# A situation is a goal and a state.
wanted, state = np.divmod(np.arange(len(flags.goals) * len(world)), len(world))
after = world.after[:, state] + len(world) * wanted
done = state == np.array([world.number(goal) for goal in flags.goals])[wanted]
tests = {name: holds[state] for name, holds in world.tests.items()}
tests |= {f"Goal({number})": wanted == number for number in range(len(flags.goals))}
language = evoblocks.RuleLanguage(tests, list(world.actions))


def regresses(program):
    """For each situation: is it a goal at rest, or does its move lead to a rule further up?"""
    step = after[program.choices, np.arange(len(state))]
    rests = done & (step == np.arange(len(state)))
    rule = np.where(rests, -1, np.where(program.fired < 0, len(program), program.fired))
    return rests | (rule[step] < rule)


def program_of(rules):
    """Each rule is the set of goals that it serves, a test and a move."""
    lines = []
    for goals, test, move in rules:
        others = [f"not Goal({number})" for number in sorted(everyone - goals)]
        own = [f"({' or '.join(f'Goal({number})' for number in sorted(goals))})"]
        lines.append(" and ".join([*(own if len(goals) < len(others) else others), f"({test})"]))
        lines[-1] += f" -> {move}"
    return language.read("\n".join(lines))


def lined_up(first, second):
    """One list that holds both in their order, with rules that make the same move side by side."""
    moves, both = ([move for *_, move in rules] for rules in (first, second)), []
    for kind, a, a_end, b, b_end in difflib.SequenceMatcher(None, *moves, False).get_opcodes():
        ours, theirs = first[a:a_end], second[b:b_end]
        both += (
            itertools.chain(*zip(ours, theirs, strict=True)) if kind == "equal" else ours + theirs
        )
    return both


def mergers(rules):
    """The lists in which two rules with the same move have become one. Neighbours come first."""
    for pair in sorted(itertools.combinations(range(len(rules)), 2), key=np.ptp):
        (goals, test, move), (more, other_test, other_move) = (rules[at] for at in pair)
        if move == other_move and not goals & more:
            for place, kept in itertools.product(pair, dict.fromkeys([test, other_test])):
                one = {place: (goals | more, kept, move)}
                yield [one.get(at, r) for at, r in enumerate(rules) if at in one or at not in pair]


def shortest(program, among=...):
    return evoblocks.reduce_program(program, lambda shorter: regresses(shorter)[among].all())


programs, rules, everyone = [], [], set(range(len(searches)))
for number, search in enumerate(searches):
    # Each program is first made as short as it can be alone, so that only merging gets the credit.
    grown = language.read("\n".join(evoblocks.evolve(search).program.lines()))
    programs.append(shortest(grown, among=wanted == number))
    rules = lined_up(rules, [({number}, *line.split(" -> ")) for line in programs[-1].lines()])
while fewer := next((each for each in mergers(rules) if regresses(program_of(each)).all()), None):
    rules = fewer
merged = shortest(program_of(rules))

print(*(f"Goal({number}) is {goal}" for number, goal in enumerate(flags.goals)), merged, sep="\n")
shared = sum(len(set(wanted[merged.fired == rule])) > 1 for rule in range(len(merged)))
apart = sum(map(len, programs)), sum(each.tests for each in programs)
print(f"\nApart: {apart[0]} rules and {apart[1]} tests.")
print(f"Merged: {len(merged)} rules and {merged.tests} tests; {shared} rules serve several goals.")
kept = regresses(merged).sum()
print(f"It reaches the goal with the regression property in {kept:,} of {len(state):,} cases.")
assert kept == len(state) and len(merged) < apart[0], "nothing was merged"
