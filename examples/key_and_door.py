"""Fetch a key and open a door, from a world that only names its features and actions.

It is trained on fields of up to 6 by 6, and tried on 18 by 18. To do the same from the shell:
python -m evoblocks.tr_gp --world examples/key_and_door.py:KeyAndDoor
"""

import evoblocks
from evoblocks import GOING, SOLVED

STEPS = {"north": (0, 1), "south": (0, -1), "east": (1, 0), "west": (-1, 0)}


class KeyAndDoor:
    features = ("x", "y", "key_x", "key_y", "door_x", "door_y", "has_key")
    actions = tuple(STEPS)
    largest_size = 5

    def draw(self, size, rng):
        cells = [(x, y) for x in range(size + 1) for y in range(size + 1)]
        return size, *rng.sample(cells, 3), False

    def observe(self, state):
        _, here, key, door, has_key = state
        return *here, *key, *door, has_key

    def act(self, state, action):
        size, (x, y), key, door, has_key = state
        east, north = STEPS[action]
        here = min(max(x + east, 0), size), min(max(y + north, 0), size)
        has_key = has_key or here == key
        opened = has_key and here == door
        return (size, here, key, door, has_key), float(opened), SOLVED if opened else GOING

    def limit(self, size):
        return 6 * size


if __name__ == "__main__":
    world = KeyAndDoor()
    run = evoblocks.evolve(evoblocks.teleo_reactive(world=world, seed=1))
    print(run.program.describe())
    learned = evoblocks.success_rate(world, run.program, size=17)
    blind = evoblocks.success_rate(world, evoblocks.random_policy(world.actions), size=17)
    print(f"On 18 by 18: learned {learned:.0%}, random {blind:.0%}")
    assert learned == 1, "it did not learn"
