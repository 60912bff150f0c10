"""Give an experiment the settings that its run was stored with."""

import dataclasses
from typing import Any

from evoblocks.core.errors import InputError
from evoblocks.core.settings import names_of
from evoblocks.runtime.catalogue import JOBS, settings_for
from evoblocks.runtime.records.folder import RunFolder
from evoblocks.runtime.records.migration import settings_in
from evoblocks.search.experiment import Experiment


def with_stored_settings(
    experiment: Experiment, folder: RunFolder, strict: bool = False
) -> Experiment:
    """The experiment as the run in `folder` had it, but with the budgets that it has now.

    Raises InputError if the user has given a setting another value. With `strict`, a setting that
    is left at its default must agree too.
    """
    saved = folder.saved_config()
    now = (experiment := experiment.as_command(saved.get("command"))).settings

    def refusal(key: str, value: Any) -> InputError:
        return InputError(
            f"{folder.path} has {key} = {value!r}; resuming may change only the budget"
        )

    for key, value in {"command": experiment.command, **experiment.world_facts}.items():
        if saved.get(key) != value:
            raise refusal(key, saved.get(key))
    values = settings_in(saved)
    if experiment.command in JOBS:
        kept = settings_for(experiment.command, values, stored=values)
    else:
        kept = type(now).from_values(
            {key: values[key] for key in values.keys() & names_of(type(now))}
        )
    asked = names_of(type(now)) if strict else now.given
    for key in sorted(asked - {*now.BUDGETS, *now.idle()}):
        if (value := getattr(kept, key, saved.get(key))) != getattr(now, key):
            raise refusal(key, value)
    budgets = {key: getattr(now, key) for key in now.BUDGETS if key in names_of(type(kept))}
    settings = dataclasses.replace(kept, **budgets)
    object.__setattr__(settings, "given", now.given)
    return experiment.with_settings(settings)
