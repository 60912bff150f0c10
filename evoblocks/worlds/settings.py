"""The settings of a run in a Gymnasium environment, or in a world of the user's."""

import contextlib
import json
import os
import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import Any

from evoblocks.core.errors import InputError
from evoblocks.core.settings import (
    UNLIMITED,
    Need,
    RunSettings,
    finite_number,
    names_of,
    option,
    parsed_option,
    when,
    with_default,
)
from evoblocks.core.start import StartText, start_option
from evoblocks.economy.settings import FIXED, AuctionSettings, MarketSettings, bids_option

BREEDING = when("selection", "lexicase", "both")


def gym_options(name: str, given: Any) -> dict[str, Any] | None:
    """From a dict, or from texts such as "is_slippery=false"."""
    if isinstance(given, str | Mapping):
        given = [given] if isinstance(given, str) else given.items()
    if not isinstance(given, Iterable):
        raise InputError(f"{name} is a dict, or a list of KEY=VALUE, not {given!r:.40}")
    options = {}
    for item in given:
        key, value = item if isinstance(item, tuple) else _typed_option(name, item)
        if key in options:
            raise InputError(f"{name} gives {key!r:.40} twice")
        try:
            options[key] = json.loads(json.dumps(value, allow_nan=False))
        except (TypeError, ValueError):
            raise InputError(
                f"{name} {key} must be a number, true, false or text, not {value!r:.40}: to pass "
                "anything else, make the environment yourself and give it as the world"
            ) from None
    return options or None


def _typed_option(name: str, text: Any) -> tuple[str, Any]:
    key, equals, value = (part.strip() for part in str(text).partition("="))
    if not (equals and key.isidentifier()):
        raise InputError(f"{name} is written KEY=VALUE, not {text!r:.40}")
    words = {"true": True, "false": False, "none": None}
    for read in (lambda word: words[word.lower()], int, float, json.loads):
        with contextlib.suppress(KeyError, ValueError, RecursionError):
            return key, read(value)
    return key, value


def listed_names(name: str, given: Any) -> list[str] | None:
    """From a list, or from text with commas, semicolons or else spaces between the names."""
    if isinstance(given, str):
        given = re.split("[,;]", given.strip(" ,;")) if re.search("[,;]", given) else given.split()
    if not (isinstance(given, list | tuple) and all(isinstance(each, str) for each in given)):
        raise InputError(f"{name} is a list of names, not {given!r:.40}")
    names = [each.strip() for each in given]
    if "" in names or len(set(names)) < len(names):
        raise InputError(f"{name} has {'an empty name' if '' in names else 'a name twice'}")
    return names or None


def file_name(name: str, given: Any) -> str | None:
    if not isinstance(given, str | os.PathLike):
        raise InputError(f"{name} is the name of a file, not {given!r:.40}")
    return os.fspath(given) or None


@dataclass(frozen=True, kw_only=True)
class GoalSettings(RunSettings):
    """What every search in a user's world is asked for."""

    target_return: float | None = parsed_option(
        finite_number, "stop once fresh episodes show this mean return", "R"
    )
    maximise: bool = option(False, "no goal: seek the highest return, until it no longer rises")
    patience: float = option(
        1.0, "times the usual wait before a goal counts as out of reach; 0 is for ever"
    )


@dataclass(frozen=True, kw_only=True)
class PolicySettings(MarketSettings, GoalSettings):
    # Files may move between sittings. A world's features and actions are compared instead.
    BUDGETS = ("max_seconds", "max_steps", "patience", "world", "teacher", "demonstrations")
    search = "worlds.search.experiment:PolicySearch"

    gym: str = option("", "a Gymnasium environment, such as CartPole-v1 or MODULE:ID", metavar="ID")
    world: str = option("", "a world or an environment in a file", metavar="FILE.py:NAME")
    gym_option: dict[str, Any] | None = parsed_option(
        gym_options,
        "passed to gymnasium.make; may be repeated",
        "KEY=VALUE",
        Need(lambda settings: settings.gym, "gym"),
        repeated=True,
    )
    feature_names: list[str] | None = parsed_option(
        listed_names, "what rules call the features, in their order", "A,B,..."
    )
    action_names: list[str] | None = parsed_option(
        listed_names, "what rules call the actions, or the parts of a continuous one", "A,B,..."
    )
    max_rules: int = option(UNLIMITED, "the most rules in a program", 1)
    start_from: StartText | None = start_option(BREEDING)
    teacher: str = option(
        "", "imitate this function of an observation first", needs=BREEDING, metavar="FILE.py:NAME"
    )
    demonstrations: str | None = parsed_option(
        file_name, "imitate these logged observations and actions first", "FILE.csv", BREEDING
    )
    tuning: bool = option(True, "seek weighted sums, and tune numbers with CMA-ES", needs=BREEDING)
    episode_limit: int = option(
        0, "steps in an episode of an environment; 0 is its own limit, or 500", 0, 10**6
    )
    selection: str = option(
        "both",
        "the searches to run: genetic programming, the economy, or both",
        choices=("both", "lexicase", "auction"),
    )
    max_steps: int = option(10**12, "stop after this many steps in the world", 1)
    population: int = option(100, "programs in a generation", 2, 10_000, needs=BREEDING)
    cases: int = option(
        0, "episodes in a generation; 0 is 16 to 64, by their length", 0, 10_000, needs=BREEDING
    )
    bids: str = bids_option("learned")
    max_agents: int = with_default(MarketSettings, "max_agents", 4096, low=64)
    root_fills_gaps: bool = with_default(MarketSettings, "root_fills_gaps", True)
    max_centre: int = with_default(MarketSettings, "max_centre", 150, high=10**6)

    def idle(self) -> dict[str, str]:
        """With learned bids, rules over features are made and tried in a way of their own."""
        terms, idle = names_of(MarketSettings) - names_of(RunSettings), super().idle()
        if self.selection == "lexicase":
            return idle | dict.fromkeys(terms, "selection auction or both")
        fixed = () if FIXED.holds(self) else terms - {"bids", "max_agents"}
        return idle | dict.fromkeys(fixed, FIXED.words)

    def __post_init__(self) -> None:
        super().__post_init__()
        if bool(self.gym) == bool(self.world):
            raise InputError("give one of gym and world")
        if self.teacher and self.demonstrations:
            raise InputError("give one of teacher and demonstrations")


@dataclass(frozen=True, kw_only=True)
class OwnLanguageSettings(AuctionSettings, GoalSettings):
    """For `Economy`, whose agents are trees of the user's own primitive set."""

    BUDGETS = ("max_seconds", "max_instances", "patience")

    root_fills_gaps: bool = with_default(MarketSettings, "root_fills_gaps", True)
    max_centre: int = with_default(MarketSettings, "max_centre", 150, high=10**6)
    max_nodes: int = option(40, "the most nodes in an agent", 1, 150)
    target: float = option(
        1.0, "the goal is to solve this share of the instances of each size", 0, 1
    )
    checked: int = option(200, "fresh instances of each size in the final check", 1, 10**6)
