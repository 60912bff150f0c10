"""From settings to the experiment that they describe. Each loads only the kernels it needs."""

import importlib
from typing import Any

from evoblocks.experiments.experiment import Experiment
from evoblocks.experiments.settings import HayekSettings, TeleoSettings

SETTINGS: dict[str, Any] = {"tr_gp": TeleoSettings, "hayek": HayekSettings}


def experiment_for(settings: TeleoSettings | HayekSettings) -> Experiment:
    if isinstance(settings, HayekSettings):
        controls = {"hillclimb": "hillclimb.HillClimb", "lexicase": "post_lexicase.PostLexicase"}
        path = controls.get(settings.selection, "hayek.Hayek")
    elif settings.vocabulary == "relational":
        path = "planning.Planning"
    elif settings.selection == "auction":
        path = "rule_auction.RuleAuction"
    elif settings.grow:
        path = "growth.Growing"
    else:
        path = "stacking.Stacking"
    module, name = path.split(".")
    return getattr(importlib.import_module(f"evoblocks.experiments.{module}"), name)(settings)


def teleo_reactive(**settings: Any) -> Experiment:
    """The experiment of `python -m evoblocks.tr_gp`. Keywords are its flags."""
    return experiment_for(TeleoSettings.make(**settings))


def hayek4(**settings: Any) -> Experiment:
    """The experiment of `python -m evoblocks.hayek`. Keywords are its flags."""
    return experiment_for(HayekSettings.make(**settings))
