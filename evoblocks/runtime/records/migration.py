"""The parameters of a run that 0.1.0 stored, in today's terms. Such a run goes on as it began."""

from typing import Any

from evoblocks.runtime.catalogue import SETTINGS, settings_for

_POST = {
    "clone_share": 0.0,
    "end_repeats": False,
    "patience": 0,
    "max_symbols": 64,
    "epsilon": 0.03,
    "audit_share": 0.2,
    "max_centre": 10,
    "step_tax": 1e-6,
    "fresh_share": 0.2,
    "redraws": 30,
}
# For each command, what 0.1.0 did by default wherever that has changed, parameter or not.
FORMER_DEFAULTS: dict[str, dict[str, Any]] = {
    "post": _POST,
    "hayek": _POST | {"early": True},
    "tr_gp": {"shorten": 0, "bids": "fixed"},
    "economy": {"bids": "fixed"},
}
RETIRED = ("action_price", "efficient_instances")


def migrated(config: dict[str, Any]) -> dict[str, Any]:
    command = str(config.get("command"))
    former = FORMER_DEFAULTS.get(command, {})
    if command in SETTINGS and settings_for(command, config) is not SETTINGS[command]:
        former = {}  # 0.1.0 had no such runs
    return former | {key: value for key, value in config.items() if key not in RETIRED}
