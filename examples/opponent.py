"""A builder trains against an opponent that moves blocks, and that evolves too.

Both are T-R programs. Before each of the builder's ticks, the opponent gets a move with a chance of
one in two. The builder wins if the tower stands within 10 ticks.
"""

import argparse

import numpy as np

import evoblocks

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("--generations", type=int, default=100)
parser.add_argument("--seed", type=int, default=1)
flags = parser.parse_args()

TICKS, CHANCE = 10, 0.5
world = evoblocks.BlocksTable(4)
goal, fewest = world.number("0 1 2 3"), world.distances("0 1 2 3")
language = evoblocks.RuleLanguage(world.tests, world.actions)
states, rng = np.arange(len(world)), np.random.default_rng(flags.seed)


def new_games(each):
    """So many games from every start: their starts, and the ticks in which the opponent moves."""
    return np.tile(states, each), rng.random((TICKS, each * len(world))) < CHANCE


def play(builder, opponent, games):
    """The last state of each game, and the ticks until it was won."""
    build, spoil = (world.after[each.choices, states] for each in (builder, opponent))
    build[goal] = spoil[goal] = goal  # the game is over
    steps, (now, turns) = np.array([build, build[spoil]]), games
    path = [now]
    for turn in turns.view(np.uint8):
        path.append(steps[turn, path[-1]])
    return path[-1], (np.array(path[:-1]) != goal).sum(axis=0)


def builder_errors(builder, opponent, games):
    end, ticks = play(builder, opponent, games)
    return ticks + fewest[end]


def can_build(builder, opponent=None):
    return (play(builder, idle, calm)[0] == goal).all()


def coevolved(seed):
    games = new_games(2)
    errors = {
        "builder": lambda *pair: builder_errors(*pair, games),
        "opponent": lambda *pair: TICKS + fewest.max() - builder_errors(*pair, games),
    }
    search = evoblocks.Coevolution(
        dict.fromkeys(errors, language),
        errors,
        can_build,
        memory=1,
        population=100,
        polish=flags.generations,
        seed=seed,
    )
    return evoblocks.evolve(search).program


idle, calm = language.read("T -> noAction"), (states, np.zeros((TICKS, len(world)), bool))
team, stranger = coevolved(2 * flags.seed), coevolved(2 * flags.seed + 1)["opponent"]
print(f"{team}\n")

alone = evoblocks.GeneticProgramming(
    language,
    lambda builder: builder_errors(builder, idle, calm),
    can_build,
    population=100,
    polish=flags.generations,
    seed=flags.seed,
)
usual = evoblocks.evolve(evoblocks.teleo_reactive(blocks=4, seed=flags.seed)).program
builders = {
    "trained against an opponent": team["builder"],
    "trained alone, for few moves": evoblocks.evolve(alone).program,
    "trained alone, for few rules": language.read(usual.describe()),
}
fresh = new_games(100)
print(f"In {len(fresh[0]):,} fresh games against an opponent from another run:")
for name, builder in builders.items():
    end, ticks = play(builder, stranger, fresh)
    won = end == goal
    print(f"  {name}: wins {won.mean():.1%}, in {ticks[won].mean():.2f} moves a win")
assert can_build(team["builder"]), "it did not learn"
