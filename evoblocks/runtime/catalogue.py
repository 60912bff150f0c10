"""The jobs that the two commands can do: from users' values to settings, and to an experiment.

Each experiment loads only the kernels that it needs, and this module loads none.
"""

import dataclasses
import pkgutil
from collections.abc import Callable, Collection, Mapping, Sequence
from typing import TYPE_CHECKING, Any, NamedTuple

from evoblocks.blocks import settings as blocks
from evoblocks.core.errors import InputError
from evoblocks.core.settings import RunSettings, lists_settings, names_of, normal_keys
from evoblocks.planning import settings as planning
from evoblocks.post import settings as post
from evoblocks.post.cube.settings import CubeSettings
from evoblocks.worlds.settings import PolicySettings

if TYPE_CHECKING:
    from evoblocks.search.experiment import Experiment


class Job(NamedTuple):
    """One kind of problem that a command learns a program for.

    Attributes:
        name: What it is, as in "it is for ...".
        usages: For `--help`, the flags that ask for it and what it then does.
        keys: Any of these settings asks for it. A command's first job needs none.
        kinds: The settings class of each of its searches.
        kind_for: Picks the one of those that some values ask for.
    """

    name: str
    usages: Mapping[str, str]
    keys: Collection[str]
    kinds: Sequence[type[RunSettings]]
    kind_for: Callable[[Mapping[str, Any]], type[RunSettings]]


JOBS = {
    "tr_gp": (
        Job(
            "blocks",
            {
                "--blocks N": "stack N blocks from every state (the default)",
                "--vocabulary relational": "stack any number of blocks into any goal",
            },
            (),
            blocks.KINDS,
            blocks.kind_for,
        ),
        Job(
            "gym or world",
            {
                "--gym ID": "act in a Gymnasium environment",
                "--world FILE.py:NAME": "act in a world of your own",
            },
            (
                "gym",
                "world",
                "target_return",
                "max_steps",
                "episode_limit",
                "maximise",
                "gym_option",
                "teacher",
                "demonstrations",
            ),
            (PolicySettings,),
            lambda values: PolicySettings,
        ),
        Job(
            "a domain",
            {"--domain FILE --train FOLDER": "solve any problem of a PDDL domain"},
            ("domain", "train", "held_out"),
            planning.KINDS,
            planning.kind_for,
        ),
    ),
    "hayek": (
        Job(
            "Blocks World",
            {"(no flag)": "copy a stack of any height"},
            (),
            post.KINDS,
            post.kind_for,
        ),
        Job(
            "a string world",
            {"--world FILE.py:NAME": "solve a StringWorld of your own, at every size"},
            ("world",),
            (post.StringWorldSettings,),
            lambda values: post.StringWorldSettings,
        ),
        Job(
            "the cube",
            {"--cube 2|3": "solve Rubik's cube from any scramble"},
            ("cube",),
            (CubeSettings,),
            lambda values: CubeSettings,
        ),
    ),
}


def job_for(command: str, keys: Collection[str]) -> Job:
    default, *others = JOBS[command]
    return next((job for job in others[::-1] if any(key in keys for key in job.keys)), default)


def fields_of(kinds: Sequence[type[RunSettings]]) -> dict[str, dataclasses.Field[Any]]:
    return {field.name: field for kind in kinds[::-1] for field in dataclasses.fields(kind)}


def settings_for(
    command: str,
    values: Mapping[str, Any],
    stored: Collection[str] = (),
    flags: Collection[str] = (),
) -> RunSettings:
    """The settings that these values ask for. Raises InputError if one would do nothing.

    A keyword or a key in a file may do nothing if it has its default. So may any of the keys that a
    run has `stored`, since it saves them all. The `flags` were typed, and so must have an effect.
    """
    values = normal_keys(values)
    job = job_for(command, values)
    kind, own = job.kind_for(values), dict(values)
    for key in [key for key in values if key not in names_of(kind)]:
        sibling = next((each for each in job.kinds if key in names_of(each)), None)
        other = next((each for each in JOBS[command] if key in fields_of(each.kinds)), None)
        if sibling is not None:
            value, usual = (
                getattr(sibling.unchecked({key: values[key]}), key),
                getattr(sibling, key),
            )
            # A word such as "semantics tr" says what is true of this search too.
            harmless = value == usual and (key not in flags or isinstance(value, bool | str))
            if not (harmless or (key in stored and key not in flags)):
                raise InputError(f"{key} would do nothing here: it is for {sibling.JOB}")
            del own[key]
        elif other is not None:
            raise InputError(
                f"{key} would do nothing here: it is for {other.name}, not for {job.name}"
            )
    settings = kind.from_values(own) if stored else kind.make(**own)
    settings.refuse_idle(flags)
    return settings


def experiment_for(settings: Any, *inputs: Any) -> "Experiment[Any]":
    return pkgutil.resolve_name(f"evoblocks.{settings.search}")(settings, *inputs)


def _from_keywords(command: str, values: dict[str, object]) -> "Experiment[Any]":
    """A world or a teacher may be given as an object. The settings then hold its class's name."""
    objects = {
        key: values[key] for key in ("world", "teacher") if not isinstance(values.get(key, ""), str)
    }
    settings = settings_for(command, values | {k: type(v).__name__ for k, v in objects.items()})
    inputs = (
        [objects.get("world"), objects["teacher"]] if "teacher" in objects else objects.values()
    )
    return experiment_for(settings, *inputs)


@lists_settings(blocks.StackingSettings)
def teleo_reactive(**settings: object) -> "Experiment[Any]":
    """Make the experiment of `python -m evoblocks.tr_gp`, which evolves a Teleo-Reactive program.

    By default the program stacks blocks. With `gym="ID"`, or with a `world` that has `features` and
    `actions`, it acts in that world. With `domain` and `train`, it solves a PDDL domain.

    Args:
        settings: Any flag of that command, as a keyword. Those for blocks are listed below. For the
            others, call `help` on the experiment.

    Returns:
        The experiment, for `evolve`. It has a DEAP `pset` and `toolbox`.

    Raises:
        InputError: If a setting is unknown, out of range or would do nothing, or if the world or
            the domain has a fault.
    """
    return _from_keywords("tr_gp", settings)


@lists_settings(post.HayekSettings)
def hayek4(**settings: object) -> "Experiment[Any]":
    """Make the experiment of `python -m evoblocks.hayek`, in which an economy learns Post rules.

    By default they solve Blocks World. With `world`, they solve that `StringWorld`, and with `cube`
    they solve Rubik's cube.

    Args:
        settings: Any flag of that command, as a keyword. Those for Blocks World are listed below.
            For the others, call `help` on the experiment.

    Returns:
        The experiment, for `evolve`. It has a DEAP `pset` and `toolbox`.

    Raises:
        InputError: If a setting is unknown, out of range or would do nothing.
    """
    return _from_keywords("hayek", settings)
