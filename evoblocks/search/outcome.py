"""How a world says that an instance has ended."""


class Outcome(int):
    """A plain number to kernels. Its class tells it from a stray 1, which must claim nothing."""


GOING: int = Outcome(0)
SOLVED: int = Outcome(1)
FAILED: int = Outcome(2)
# What a plain True means, after a positive reward. It equals SOLVED; only `is` tells them apart.
ENDED_ON_REWARD: int = Outcome(1)
