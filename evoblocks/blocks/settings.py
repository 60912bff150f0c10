"""The settings of each search for blocks. No kernel is loaded here, so `--help` is quick."""

import re
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, ClassVar

from evoblocks.blocks.files import MAX_BLOCKS, VOCABULARIES, is_for_blocks, settings_in
from evoblocks.blocks.preset import PRESET
from evoblocks.core.errors import InputError
from evoblocks.core.settings import (
    MAX_RESULTS,
    PRESETS,
    UNLIMITED,
    Implied,
    Need,
    RunSettings,
    names_of,
    option,
    when,
    with_default,
)
from evoblocks.core.start import StartText, start_option
from evoblocks.economy.settings import AuctionSettings, bids_option, sets_fixed_terms

MAX_GROWN_BLOCKS, MAX_AUCTION_BLOCKS = 8, 6
MAX_GENOME_CODES = 2 * 10**9  # population times max_nodes
SELECTIONS = ("lexicase", "tournament", "auction")


def _refuse(*conflicts: tuple[object, str]) -> None:
    for conflict, message in conflicts:
        if conflict:
            raise InputError(message)


def _task_of_start(values: Mapping[str, Any]) -> dict[str, Any]:
    """A run has the task of the program that it starts from, unless it is given another."""
    if (start := values.get("start_from")) is None:
        return {}
    if not is_for_blocks(start["text"]):
        raise InputError(
            f"{start['file']} is not a program for blocks: name its gym, its world or its domain"
        )
    task = settings_in(start["text"].removeprefix("\ufeff"), start["file"])
    if "goal" in task and "blocks" in values:
        named = len(re.findall(r"[0-9]+", str(task["goal"])))
        return task if named == values["blocks"] else task | {"goal": ""}
    return task


@dataclass(frozen=True, kw_only=True)
class TowerSettings(RunSettings):
    """What every search for a fixed set of blocks has."""

    blocks: int = option(4, "number of blocks", 1, MAX_BLOCKS)
    goal: str = option("", "towers from the bottom up, as in '0 1 2 | 3 4'; else one tower")
    vocabulary: str = option(
        "on",
        "what rules may test: On, also Clear, or relations with variables",
        choices=VOCABULARIES,
    )
    unpile: bool = option(False, "Move first clears both blocks")
    start_from: StartText | None = start_option()

    @classmethod
    def implied(cls, values: Mapping[str, Any]) -> dict[str, object]:
        implied = _task_of_start(values)
        implied = {key: implied[key] for key in implied.keys() & names_of(cls)}
        goal = values.get("goal", implied.get("goal", ""))
        named = goal.replace("|", " ").replace(",", " ").split()
        return implied | super().implied(values) | ({"blocks": len(named)} if named else {})


@dataclass(frozen=True, kw_only=True)
class BreedingSettings(RunSettings):
    """What every search for blocks by generations has."""

    BUDGETS = ("max_seconds", "generations")

    selection: str = option("lexicase", "how parents are chosen", choices=SELECTIONS)
    population: int = option(200, "programs in a generation", 2, 200_000)
    generations: int = option(UNLIMITED, "stop after this many generations", 1)
    tournament_size: int = option(
        7, "programs in a tournament", 1, 10_000, needs=when("selection", "tournament")
    )

    @property
    def tournament(self) -> int | None:
        return self.tournament_size if self.selection == "tournament" else None


@dataclass(frozen=True, kw_only=True)
class WholeProgramSettings(BreedingSettings):
    """For the searches that breed whole programs, and score them on cases."""

    cases: int = option(128, "states on which a generation is scored", 1, 100_000)
    crossover: float = option(0.2, "share of children made by crossover", 0, 1)
    max_nodes: int = option(4000, "the most nodes in a program", 64, 100_000)

    def __post_init__(self) -> None:
        super().__post_init__()
        _refuse(
            (
                self.selection not in ("lexicase", "tournament"),
                f"the {self.selection} is for a fixed set of blocks",
            ),
            (
                self.population * self.max_nodes > MAX_GENOME_CODES,
                f"population times max_nodes is over the limit of {MAX_GENOME_CODES:,}",
            ),
            (
                self.population * self.cases > MAX_RESULTS,
                f"population times cases is over the limit of {MAX_RESULTS:,}",
            ),
        )


@dataclass(frozen=True, kw_only=True)
class StackingSettings(WholeProgramSettings, TowerSettings):
    JOB = "breeding whole programs for a fixed set of blocks"
    IMPLIED: ClassVar[Implied] = {("preset", "paper"): PRESET}

    preset: str = option("default", "'paper' takes Srinivasan's settings", choices=PRESETS)
    semantics: str = option(
        "tr",
        "how rules fire: Nilsson's way, or by the paper's modified If",
        choices=("tr", "paper"),
    )
    regression: bool = option(False, "demand the regression property from every state")
    optimal: bool = option(False, "demand the fewest moves from every state")
    grow: bool = option(False, "evolve one rule at a time, backward from the goal")
    variation: str = option("rules", "edit rules, or swap subtrees", choices=("rules", "subtree"))
    fitness: str = option(
        "graded", "how the error of a final state is counted", choices=("graded", "paper")
    )
    training: str = option(
        "failures",
        "swap in states that the best program fails, or keep the paper's grid cases",
        choices=("failures", "grid"),
    )
    mutation: float = option(
        0.1, "share of children made by subtree mutation", 0, 1, needs=when("variation", "subtree")
    )
    max_depth: int = option(
        60, "the greatest depth of a tree", 3, 200, needs=when("variation", "subtree")
    )
    regression_bonus: str = option(
        "none",
        "the paper's bonus, as its listing counts it or as its text describes it",
        choices=("none", "listed", "described"),
    )
    fewer_moves: int = option(
        0, "once all cases are solved, reward fewer moves for this many generations"
    )
    shorten: int = option(
        150,
        "stop after this many generations without a shorter program; 0 takes the first solver",
        needs=Need(
            lambda settings: settings.can_shorten,
            "the default search, for any solver of 8 blocks at most",
        ),
    )

    @property
    def search(self) -> str:
        """The experiment's module in this package, and its class."""
        shortens = self.shorten and self.can_shorten
        return "blocks.searches." + ("shortening:Shortening" if shortens else "stacking:Stacking")

    @property
    def can_shorten(self) -> bool:
        demanding = self.regression or self.optimal  # such programs need many rules
        return self.blocks <= MAX_GROWN_BLOCKS and not (demanding or self.paper_like)

    @property
    def paper_like(self) -> bool:
        return self.training == "grid" or self.semantics == "paper" or self.variation == "subtree"

    def __post_init__(self) -> None:
        super().__post_init__()
        fixed_cases = self.training == "grid"
        _refuse(
            (self.regression and self.semantics != "tr", "regression needs tr semantics"),
            (
                self.optimal and self.blocks > 8,
                "optimal needs the exact distances: 8 blocks at most",
            ),
            (self.optimal and fixed_cases, "optimal needs training on failures; see fewer_moves"),
            (self.fewer_moves and not fixed_cases, "fewer_moves needs grid training; see optimal"),
            (
                self.regression_bonus != "none" and not (fixed_cases and self.semantics == "paper"),
                "regression_bonus needs paper semantics and grid training: use the paper preset",
            ),
            (
                self.variation == "subtree" and self.crossover + self.mutation > 1 + 1e-9,
                "crossover and mutation must add up to 1 at most",
            ),
        )


@dataclass(frozen=True, kw_only=True)
class GrowthSettings(BreedingSettings, TowerSettings):
    JOB = "grow"
    search = "blocks.searches.growth:Growing"

    grow: bool = with_default(StackingSettings, "grow", True)
    regression: bool = with_default(StackingSettings, "regression", False)
    optimal: bool = with_default(StackingSettings, "optimal", False)
    selection: str = with_default(BreedingSettings, "selection", "tournament")
    population: int = option(500, "candidates for the next rule in a generation", 2, 200_000)

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.selection != "tournament" or self.blocks > MAX_GROWN_BLOCKS:
            raise InputError(
                f"grow needs tournament selection, and {MAX_GROWN_BLOCKS} blocks at most"
            )


@dataclass(frozen=True, kw_only=True)
class RelationalSettings(WholeProgramSettings):
    JOB = "vocabulary relational"
    search = "blocks.searches.relational:RelationalSearch"

    vocabulary: str = with_default(TowerSettings, "vocabulary", "relational")
    population: int = with_default(BreedingSettings, "population", 400)
    cases: int = option(36, "problems on which a generation is scored", 1, 100_000)
    max_nodes: int = with_default(WholeProgramSettings, "max_nodes", 160)
    start_from: StartText | None = start_option()
    polish: int = option(300, "generations spent on shorter plans after the first checked program")


@dataclass(frozen=True, kw_only=True)
class RuleAuctionSettings(AuctionSettings, TowerSettings):
    JOB = "selection auction"
    search = "blocks.searches.auction:RuleAuction"

    selection: str = with_default(BreedingSettings, "selection", "auction")
    bids: str = bids_option("learned")
    root_fills_gaps: bool = with_default(AuctionSettings, "root_fills_gaps", True)
    epsilon: float = with_default(AuctionSettings, "epsilon", 0.1)
    root_rate: float = with_default(AuctionSettings, "root_rate", 0.1)
    redraws: int = with_default(AuctionSettings, "redraws", 3)
    fresh_share: float = with_default(AuctionSettings, "fresh_share", 0.8)
    clone_share: float = with_default(AuctionSettings, "clone_share", 0.1)
    rich_multiple: float = with_default(AuctionSettings, "rich_multiple", 3.0)
    rule_tax: float = with_default(AuctionSettings, "rule_tax", 1e-5)
    parent_fee: float = with_default(AuctionSettings, "parent_fee", 0.0)
    replay_share: float = with_default(AuctionSettings, "replay_share", 0.3)

    @classmethod
    def implied(cls, values: Mapping[str, Any]) -> dict[str, object]:
        return super().implied(values) | ({"bids": "fixed"} if sets_fixed_terms(values) else {})

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.blocks > MAX_AUCTION_BLOCKS:
            raise InputError(f"the auction takes {MAX_AUCTION_BLOCKS} blocks at most")


KINDS = (StackingSettings, GrowthSettings, RelationalSettings, RuleAuctionSettings)


def kind_for(values: Mapping[str, Any]) -> type[RunSettings]:
    """The settings of the search that these values ask for."""
    names = "blocks goal vocabulary selection preset semantics training variation regression grow"
    keys = [key for key in (*names.split(), "start_from") if key in values]
    asked = StackingSettings.unchecked({key: values[key] for key in keys})
    if asked.vocabulary == "relational":
        return RelationalSettings
    if asked.selection == "auction":
        return RuleAuctionSettings
    can_grow = asked.blocks <= MAX_GROWN_BLOCKS and not asked.paper_like
    grows = asked.regression and can_grow and not asked.given & {"grow", "selection"}
    return GrowthSettings if asked.grow or grows else StackingSettings
