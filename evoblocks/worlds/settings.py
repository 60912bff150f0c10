"""The parameters of a run in a Gymnasium environment, or in a world of the user's."""

import math
import numbers
from collections.abc import Mapping
from dataclasses import dataclass

from evoblocks.core.errors import InputError
from evoblocks.core.settings import RunSettings, idle_unless, names_of, normal_keys, option
from evoblocks.economy.settings import ExchangeSettings

POLICY_KEYS = ("gym", "world", "target_return", "max_steps", "episode_limit")  # of no other run

FACTS = ("features_and_actions", "largest_size")  # in config.json, but found from the world


@dataclass(frozen=True, kw_only=True)
class PolicySettings(RunSettings):
    # A world's file may move between sittings. Its features and actions are compared instead.
    BUDGETS = ("max_seconds", "max_steps", "world")

    gym: str = option("", "learn this Gymnasium environment, such as CartPole-v1")
    world: str = option("", "learn the world FILE.py:NAME")
    target_return: str = option("", "gym or world: stop at this mean return")
    selection: str = option("both", "the searches to run", choices=("both", "lexicase", "auction"))
    max_steps: int = option(10**12, "gym or world: stop after this many steps in it", 1)
    episode_limit: int = option(0, "gym: steps in an episode; 0 is its own, or 500", 0, 10**6)
    population: int = option(100, "programs in a generation", 2, 10_000)
    cases: int = option(0, "episodes in a generation; 0 is 16 to 64, by their length", 0, 10_000)
    max_agents: int = option(4096, "the most agents in an economy", 64, 100_000)

    @classmethod
    def from_values(cls, given: Mapping[str, object]) -> "PolicySettings":
        given = {key: value for key, value in normal_keys(given).items() if key not in FACTS}
        if strays := sorted(given.keys() - names_of(cls)):
            known = ", ".join(sorted(names_of(cls)))
            raise InputError(f"{strays[0]!r:.40} is not for gym or world, which take {known}")
        if isinstance(target := given.get("target_return", ""), numbers.Real) or target:
            try:
                number = float(str(target))
            except ValueError:
                number = math.nan
            if not math.isfinite(number):
                raise InputError(f"target_return must be a number, not {target!r:.40}")
            given["target_return"] = repr(number)
        else:
            given.pop("target_return", None)
        return super().from_values(given)

    def __post_init__(self) -> None:
        super().__post_init__()
        if bool(self.gym) == bool(self.world):
            raise InputError("give one of gym and world")

    def idle(self) -> dict[str, str]:
        return idle_unless(
            (self.gym, "episode_limit", "gym"),
            (self.selection != "auction", "population cases", "selection lexicase or both"),
            (self.selection != "lexicase", "max_agents", "selection auction or both"),
        )

    @property
    def target(self) -> float | None:
        return float(self.target_return) if self.target_return else None

    @property
    def search(self) -> str:
        return "worlds.search.experiment:PolicySearch"


@dataclass(frozen=True, kw_only=True)
class WorldSettings(ExchangeSettings):
    """For a world and agents written in Python."""

    root_fills_gaps: bool = option(True, "Root also creates an agent whenever nobody bids")
    max_centre: int = option(150, "the largest centre c of the curriculum", 1, 10**6)
    max_nodes: int = option(40, "the cap on an agent's size", 1, 150)
    target: float = option(1.0, "the goal: this share of instances solved, at each size", 0, 1)
    checked: int = option(200, "fresh instances of each size that decide it", 1, 10**6)
