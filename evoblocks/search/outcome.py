"""How a world says that an instance has ended."""


class Outcome(int):
    """A plain number to kernels. Its class tells it from a stray 1, which must claim nothing."""


GOING: int = Outcome(0)
SOLVED: int = Outcome(1)
FAILED: int = Outcome(2)
