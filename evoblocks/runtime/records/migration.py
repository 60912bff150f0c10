"""The settings that a run stored, in today's terms."""

from typing import Any

RETIRED = ("action_price", "efficient_instances")
# A config holds these beside its settings. They are found from the world, and never given.
WORLD_FACTS = ("features_and_actions", "largest_size", "fields", "symbols", "actions")


def migrated(config: dict[str, Any]) -> dict[str, Any]:
    """A setting that an earlier release lacked gets today's default, except for the kind of bid.

    0.1.0 had only fixed bids, and its checkpoints hold an economy of that kind.
    """
    config = {key: value for key, value in config.items() if key not in RETIRED}
    if config.get("target_return") == "":
        del config["target_return"]
    return ({"bids": "fixed"} if "epsilon" in config else {}) | config


def settings_in(config: dict[str, Any]) -> dict[str, Any]:
    return {key: value for key, value in config.items() if key not in ("command", *WORLD_FACTS)}
