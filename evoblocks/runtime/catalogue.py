"""From settings to the experiment that they describe. Each loads only the kernels it needs."""

import pkgutil
from collections.abc import Iterable
from typing import TYPE_CHECKING, Any

from evoblocks.blocks.settings import TeleoSettings
from evoblocks.core.errors import InputError
from evoblocks.core.settings import lists_settings, names_of, normal_key
from evoblocks.planning.settings import PATHS, DomainSettings
from evoblocks.post.settings import HayekSettings
from evoblocks.worlds.settings import POLICY_KEYS, PolicySettings

if TYPE_CHECKING:
    from evoblocks.search.experiment import Experiment

CommandSettings = TeleoSettings | HayekSettings
SETTINGS: dict[str, type[CommandSettings]] = {"tr_gp": TeleoSettings, "hayek": HayekSettings}


AnySettings = CommandSettings | DomainSettings | PolicySettings


def settings_for(command: str, keys: Iterable[str]) -> type[AnySettings]:
    """The class of a command's settings, when these are given."""
    given = set(map(normal_key, keys))
    if command == "tr_gp" and given & {*PATHS, "held_out"}:
        if strays := sorted(given & (names_of(TeleoSettings) - names_of(DomainSettings))):
            raise InputError(f"{strays[0]} would do nothing here: it is not for a domain")
        return DomainSettings
    if command == "tr_gp" and given & {*POLICY_KEYS}:
        return PolicySettings
    return SETTINGS[command]


def experiment_for(settings: AnySettings) -> "Experiment[Any]":
    return pkgutil.resolve_name(f"evoblocks.{settings.search}")(settings)


@lists_settings(TeleoSettings)
def teleo_reactive(**settings: object) -> "Experiment[Any]":
    """The experiment of `python -m evoblocks.tr_gp`, which evolves a T-R program, for `evolve`.

    With `domain` and `train` it learns a policy for a PDDL domain: see docs/planning.md.
    With `gym="ID"`, or a `world` that has `features` and `actions`, it learns a policy for that
    world, and takes the settings in docs/worlds.md.

    Raises InputError if one of the `settings` is unknown, out of range or would do nothing.
    """
    if not isinstance(world := settings.get("world", ""), str):
        from evoblocks.worlds.search.experiment import PolicySearch

        return PolicySearch(
            PolicySettings.make(**settings | {"world": type(world).__name__}), world
        )
    return experiment_for(settings_for("tr_gp", settings).make(**settings))


@lists_settings(HayekSettings)
def hayek4(**settings: object) -> "Experiment[Any]":
    """The experiment of `python -m evoblocks.hayek`, which learns a Post program, for `evolve`.

    Raises InputError if one of the `settings` is unknown, out of range or would do nothing.
    """
    return experiment_for(HayekSettings.make(**settings))
