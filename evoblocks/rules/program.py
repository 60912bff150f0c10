"""What every kind of program offers. The tools ask nothing else of one."""

import abc
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import Any, ClassVar, NamedTuple, Self

from deap import gp

from evoblocks.core.errors import InputError, RunError
from evoblocks.core.kernel import Array
from evoblocks.core.mapping import Map
from evoblocks.rules.plans import Plan, SearchBudget, search_budget
from evoblocks.rules.report import Report
from evoblocks.rules.story import MAX_SHOWN_BLOCKS, Story

Policy = Callable[[Any], Any]  # from an observation to an action, or to None for no action
SHOWN_RULES = 60  # by `repr`, which a notebook calls unasked
_NO_CUBE = "scramble would do nothing: it is for a program for Rubik's cube"


class NoPlan(RunError):
    """Raised by `solve` when the program loops or stalls on the problem."""


class Check(NamedTuple):
    """What `verify` is asked for."""

    up_to: int | None = None
    disturb: float | None = None
    blocks: int | None = None
    seed: int = 0
    map_: Map = map
    world: Any = None
    gym: str | None = None
    search: SearchBudget | None = None


class Instance(NamedTuple):
    """What `replay` is asked for."""

    start: str | None
    goal: str | None
    problem: str | Path | None
    domain: str | Path | None
    blocks: int | None
    seed: int
    world: Any = None
    gym: str | None = None
    animated: bool = False


class Program(abc.ABC):
    """A list of rules, of which the first that applies acts. `str()` gives its file.

    Call it with an observation for its action. `len()` counts its rules.
    """

    SUFFIX: ClassVar[str]  # of its file
    FORMS: ClassVar[tuple[str, ...]] = ("rules",)  # that `show` offers
    TAKES_WORLD: ClassVar[bool] = False  # in `verify` and `replay`
    TAKES_SCRAMBLE: ClassVar[bool] = False  # as the start of a replay

    def __init_subclass__(cls) -> None:
        # Or a dataclass would write one of its own, full of arrays.
        cls.__repr__ = cls.__repr__  # type: ignore[method-assign]

    def __repr__(self) -> str:
        lines = Program.describe(self).splitlines()
        more = [f"     ... and {len(lines) - SHOWN_RULES:,} more"] if lines[SHOWN_RULES:] else []
        return "\n".join(lines[:SHOWN_RULES] + more)

    @abc.abstractmethod
    def __call__(self, observation: Any) -> Any: ...

    @abc.abstractmethod
    def __len__(self) -> int: ...

    @abc.abstractmethod
    def lines(self) -> list[str]:
        """Each rule as text."""

    @abc.abstractmethod
    def only(self, kept: Array) -> Self:
        """The program of the rules whose flag in `kept` is true."""

    @property
    def tree(self) -> gp.PrimitiveTree | None:
        """The whole program as one DEAP tree, if it is one."""
        return None

    @property
    def blocks(self) -> int | None:
        """The one number of blocks that it is for, if there is one."""
        return None

    def sites(self) -> Sequence[int]:
        """Where a rule may be made simpler, in an order in which doing so moves no later site."""
        return ()

    def simpler(self, site: int) -> Iterator[Self]:
        """The programs that one deletion at this site leaves."""
        return iter(())

    def simplified(self) -> Self:
        """A program that does the same, and is easier to read."""
        return self

    def describe(self) -> str:
        """The numbered rules, for people."""
        return "\n".join(f"{n:3}. {line}" for n, line in enumerate(self.lines(), 1)) or "(no rules)"

    def overview(self) -> str:
        """What a learning command prints. A long kind of program may sum its rules up."""
        return self.describe()

    def policy_in(self, world: Any) -> Policy:
        """The function from an observation to an action with which it plays in this `world`."""
        return self

    def as_python(self) -> str:
        """A module that imports nothing of ours, and defines `policy(observation)`."""
        raise InputError("this kind of program cannot be exported")

    def verify(self, check: Check) -> Report:
        """See `evoblocks.verify`."""
        raise InputError("a program for a world of your own is checked by its run, or success_rate")

    def verify_on(self, problems: str | Path, domain: str | Path | None, check: Check) -> Report:
        """See `evoblocks.verify`."""
        raise InputError("only a policy for a PDDL domain is verified on a folder of problems")

    def replay(self, instance: Instance) -> Story:
        """See `evoblocks.replay`."""
        raise InputError("a program for a world of your own cannot be replayed")

    def solve(
        self, problem: str | Path, domain: str | Path | None, search: SearchBudget | None = None
    ) -> Plan:
        """See `evoblocks.solve`."""
        raise InputError("solve takes a T-R program for Blocks World, or for a PDDL domain")

    def solve_scramble(self, text: str) -> list[str]:
        """See `evoblocks.solve`."""
        raise InputError(_NO_CUBE)


def verify(
    program: Program,
    *,
    problems: str | Path | None = None,
    domain: str | Path | None = None,
    up_to: int | None = None,
    disturb: float | None = None,
    blocks: int | None = None,
    seed: int = 0,
    map_: Map = map,
    world: Any = None,
    gym: str | None = None,
    search: bool = False,
    max_seconds: float | None = None,
    max_memory: int | None = None,
) -> Report:
    """Prove a program, or check it on every case that can be listed and on a sample of others.

    Args:
        program: A program of any kind, except a `RuleList`.
        problems: For a policy for a PDDL domain: a folder of problems, or one file.
        domain: Their domain. The default is as for `solve`.
        up_to: For a program of any size: only check every instance of up to so many blocks.
        disturb: For a T-R program: the chance in each tick that an opponent moves a block.
        blocks: The size of those trials, for a relational program.
        seed: Of the samples.
        map_: Spreads the work.
        world: For a program for a world of your own: that world, or that environment.
        gym: For a program over features: a Gymnasium ID, or MODULE:ID, in place of its file's.
        search: As for `solve`, for each of the `problems`. Its results are reported apart.
        max_seconds: As for `solve`.
        max_memory: As for `solve`.

    Returns:
        The report, which as a dict is what `evoblocks verify --json` prints.

    Raises:
        InputError: If an argument is out of range, or does not suit the program.
    """
    _refuse_world(program, world, gym)
    budget = search_budget(search, max_seconds, max_memory)
    if problems is not None:
        if (up_to, disturb, blocks) != (None, None, None):
            raise InputError("up-to, disturb and blocks would do nothing with a folder of problems")
        return program.verify_on(problems, domain, Check(seed=seed, map_=map_, search=budget))
    if domain is not None or search:
        name = "search" if search else "domain"
        raise InputError(f"{name} would do nothing without a folder of problems")
    if blocks is not None and program.blocks is None and disturb is None:
        raise InputError("this program is for any number of blocks: use up-to, not blocks")
    return program.verify(Check(up_to, disturb, blocks, seed, map_, world, gym))


def _refuse_world(program: Program, world: object, gym: str | None) -> None:
    if world is not None and gym is not None:
        raise InputError("give one of gym and world")
    if (world is not None or gym is not None) and not program.TAKES_WORLD:
        name = "world" if gym is None else "gym"
        raise InputError(f"{name} would do nothing: it is for a program for a world of your own")


def replay(
    program: Program,
    *,
    start: str | None = None,
    goal: str | None = None,
    scramble: str | None = None,
    problem: str | Path | None = None,
    domain: str | Path | None = None,
    blocks: int | None = None,
    seed: int = 0,
    world: Any = None,
    gym: str | None = None,
    animated: bool = False,
) -> Story:
    """Follow a program through one instance. What is not given is drawn from `seed`.

    Args:
        program: A program of any kind, except a `RuleList`.
        start: Towers such as "2 0 | 1 3", or for a Post program stacks such as "(ab)()(ba)()".
        goal: Towers, for a T-R program.
        scramble: For a program for Rubik's cube, turns such as "R U2 F'".
        problem: A PDDL file, in the place of `start` and `goal`.
        domain: Its domain. The default is the nearest domain.pddl beside or above it.
        blocks: The size of a random instance, in Blocks World or in a string world.
        seed: Of that instance.
        world: As for `verify`.
        gym: As for `verify`.
        animated: For a program over features: keep at most 150 evenly spaced frames, each with the
            world's own `picture` if it can draw one.

    Returns:
        The `frames` of the run, its `ending` in words, and whether it `solved` the instance.

    Raises:
        InputError: If the instance cannot be read, or does not suit the program.
    """
    if blocks is not None and not 1 <= blocks <= MAX_SHOWN_BLOCKS:
        raise InputError(f"blocks must be from 1 to {MAX_SHOWN_BLOCKS}, not {blocks}")
    _refuse_world(program, world, gym)
    if scramble is not None and not program.TAKES_SCRAMBLE:
        raise InputError(_NO_CUBE)
    if scramble is not None and start is not None:
        raise InputError("give one of scramble and start")
    start = start if scramble is None else scramble
    return program.replay(
        Instance(start, goal, problem, domain, blocks, seed, world, gym, animated)
    )


def solve(
    program: Program,
    problem: str | Path | None = None,
    domain: str | Path | None = None,
    *,
    scramble: str | None = None,
    search: bool = False,
    max_seconds: float | None = None,
    max_memory: int | None = None,
) -> list[str]:
    """Plan for a problem in PDDL, or for a scrambled Rubik's cube.

    Args:
        program: A policy for the domain. For Blocks World, also a T-R program that is relational
            or for a goal of the same shape. With a scramble, a program for the cube.
        problem: The problem's file.
        domain: The domain's file. The default is the nearest domain.pddl beside or above the
            problem, and failing that a policy's own domain.
        scramble: In place of a problem, the turns that scrambled the cube, such as "R U2 F'".
        search: If a policy for the domain fails, search for a plan with the policy as a guide.
        max_seconds: With `search`, the time for the policy and the search. The default is 60.
        max_memory: With `search`, the megabytes that the search may use. The default is 2,000.

    Returns:
        The plan in the IPC format, an action to an item, or the turns that solve the scramble.
        It has been checked against the domain, or on the cube.

    Raises:
        NoPlan: If the program loops or stalls, and no search finds a plan.
        InputError: If a file or the scramble is refused, or the domain forbids the program's moves.
    """
    budget = search_budget(search, max_seconds, max_memory)
    if scramble is not None and problem is None and domain is None:
        if search:
            raise InputError("search would do nothing with a scramble")
        return program.solve_scramble(scramble)
    if scramble is not None or problem is None:
        raise InputError("give either a PDDL problem or a scramble")
    return program.solve(problem, domain, budget).actions
