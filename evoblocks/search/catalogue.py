"""From settings to the experiment that they describe. Each loads only the kernels it needs."""

import pkgutil
from typing import TYPE_CHECKING, Any

from evoblocks.core.settings import lists_settings
from evoblocks.search.settings import CommandSettings, HayekSettings, TeleoSettings

if TYPE_CHECKING:
    from evoblocks.search.experiment import Experiment

SETTINGS: dict[str, type[CommandSettings]] = {"tr_gp": TeleoSettings, "hayek": HayekSettings}


def experiment_for(settings: CommandSettings) -> "Experiment[Any]":
    return pkgutil.resolve_name(f"evoblocks.search.{settings.search}")(settings)


@lists_settings(TeleoSettings)
def teleo_reactive(**settings: object) -> "Experiment[Any]":
    """The experiment of `python -m evoblocks.tr_gp`, which evolves a T-R program, for `evolve`.

    Raises InputError if one of the `settings` is unknown, out of range or would do nothing.
    """
    return experiment_for(TeleoSettings.make(**settings))


@lists_settings(HayekSettings)
def hayek4(**settings: object) -> "Experiment[Any]":
    """The experiment of `python -m evoblocks.hayek`, which learns a Post program, for `evolve`.

    Raises InputError if one of the `settings` is unknown, out of range or would do nothing.
    """
    return experiment_for(HayekSettings.make(**settings))
