"""The parameters of the two commands. This module loads no kernel, so `--help` is quick."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import ClassVar

from evoblocks.blocks.preset import PRESET
from evoblocks.core.errors import InputError
from evoblocks.core.settings import (
    MAX_RESULTS,
    PRESETS,
    UNLIMITED,
    Implied,
    RunSettings,
    idle_unless,
    names_of,
    normal_keys,
    option,
)
from evoblocks.economy.settings import FIXED_TERMS, ExchangeSettings

MAX_GROWN_BLOCKS = 8
MAX_GENOME_CODES = 2 * 10**9  # population times max_nodes


@dataclass(frozen=True, kw_only=True)
class TeleoSettings(ExchangeSettings):
    """The economy's terms count only with `selection = "auction"`."""

    BUDGETS = ("max_seconds", "generations", "max_instances")
    IMPLIED: ClassVar[Implied] = {
        ("preset", "paper"): PRESET,
        ("selection", "auction"): {
            "bids": "learned",
            "root_fills_gaps": True,
            "epsilon": 0.1,
            "root_rate": 0.1,
            "redraws": 3,
            "fresh_share": 0.8,
            "clone_share": 0.1,
            "rich_multiple": 3.0,
            "rule_tax": 1e-5,
            "parent_fee": 0.0,
            "replay_share": 0.3,
        },
        ("grow", True): {"selection": "tournament", "population": 500},
        ("vocabulary", "relational"): {"population": 400, "cases": 36, "max_nodes": 160},
    }

    preset: str = option("default", "'paper' is Srinivasan's tableau", choices=PRESETS)
    blocks: int = option(4, "number of blocks", 1, 64)
    vocabulary: str = option(
        "on", "what conditions may test", choices=("on", "clear", "relational")
    )
    semantics: str = option("tr", "Nilsson's, or the paper's modified If", choices=("tr", "paper"))
    regression: bool = option(False, "demand the regression property from every state")
    optimal: bool = option(False, "demand the fewest moves from every state")
    goal: str = option("", "towers from the bottom up, as in '0 1 2 | 3 4'; else one tower")
    unpile: bool = option(False, "Move first clears both blocks")
    selection: str = option("lexicase", "who breeds", choices=("lexicase", "tournament", "auction"))
    grow: bool = option(
        False, "evolve a rule at a time, backward from the goal; regression's default"
    )
    variation: str = option("rules", "edit rules, or swap subtrees", choices=("rules", "subtree"))
    fitness: str = option("graded", "the error of a final state", choices=("graded", "paper"))
    training: str = option(
        "failures",
        "swap in states that the best program fails, or keep the paper's grid cases",
        choices=("failures", "grid"),
    )
    population: int = option(200, "programs in a generation", 2, 200_000)
    cases: int = option(128, "fitness cases", 1, 100_000)
    generations: int = option(UNLIMITED, "stop after this many generations", 1)
    tournament_size: int = option(7, "programs in a tournament", 1, 10_000)
    crossover: float = option(0.2, "share of children made by crossover", 0, 1)
    mutation: float = option(0.1, "share of children made by subtree mutation", 0, 1)
    max_depth: int = option(60, "subtree variation's limit on depth", 3, 200)
    max_nodes: int = option(4000, "the cap on a program's size", 64, 100_000)
    regression_bonus: str = option(
        "none",
        "the paper's bonus, as its listing counts it or as its text describes it",
        choices=("none", "listed", "described"),
    )
    fewer_moves: int = option(
        0, "once all cases are solved, reward fewer moves for this many generations"
    )
    shorten: int = option(
        150, "stop after this many generations without a shorter program; 0 lifts the cap on rules"
    )
    polish: int = option(
        300, "relational: generations spent on shorter plans after the first verified program"
    )

    @classmethod
    def from_values(cls, given: Mapping[str, object]) -> "TeleoSettings":
        given = normal_keys(given)
        named = str(given.get("goal", "")).replace("|", " ").replace(",", " ").split()
        given = ({"blocks": len(named)} if named else {}) | given
        settings = super().from_values(given)
        if settings.selection == "auction" and given.keys() & FIXED_TERMS.split():
            settings = super().from_values(given := {"bids": "fixed"} | given)
        can_grow = settings.blocks <= MAX_GROWN_BLOCKS and not settings.paper_like
        if settings.regression and can_grow and not {"grow", "selection"} & given.keys():
            return super().from_values(given | {"grow": True})
        return settings

    def idle(self) -> dict[str, str]:
        auction, relational = self.selection == "auction", self.vocabulary == "relational"
        terms = " ".join(names_of(ExchangeSettings) - names_of(RunSettings))
        return super().idle() | idle_unless(
            (auction, terms, "selection auction"),
            (not auction, "population generations", "generations, not the auction"),
            (self.selection == "tournament", "tournament_size", "selection tournament"),
            (self.variation == "subtree", "mutation max_depth", "variation subtree"),
            (relational, "polish", "vocabulary relational"),
            (self.can_shorten, "shorten", "the default search, for any solver of 8 blocks at most"),
            (not relational, "blocks fitness", "a fixed set of blocks"),
            (
                not (auction or self.grow),
                "cases crossover max_nodes fitness",
                "breeding whole programs, not the auction or grow",
            ),
        )

    @property
    def search(self) -> str:
        """The experiment's module in this package, and its class."""
        if self.vocabulary == "relational":
            return "blocks.searches.relational:Planning"
        if self.selection == "auction":
            return "blocks.searches.auction:RuleAuction"
        if self.shorten and self.can_shorten:
            return "blocks.searches.shortening:Shortening"
        return (
            "blocks.searches.growth:Growing" if self.grow else "blocks.searches.stacking:Stacking"
        )

    @property
    def can_shorten(self) -> bool:
        other = self.vocabulary == "relational" or self.selection == "auction" or self.grow
        demanding = self.regression or self.optimal  # such programs need many rules
        return self.blocks <= MAX_GROWN_BLOCKS and not (other or demanding or self.paper_like)

    @property
    def paper_like(self) -> bool:
        return self.training == "grid" or self.semantics == "paper" or self.variation == "subtree"

    def __post_init__(self) -> None:
        super().__post_init__()
        fixed_cases = self.training == "grid"
        relational, auction = self.vocabulary == "relational", self.selection == "auction"
        paper_like = self.paper_like
        for conflict, message in (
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
            (
                (relational or auction) and (paper_like or self.regression or self.optimal),
                f"{'relational programs' if relational else 'auctions'} do not go with the paper's "
                "preset or its parts, with regression or with optimal",
            ),
            (
                relational and (auction or self.goal or self.unpile or self.grow),
                "relational programs do not go with auction, goal, unpile or grow",
            ),
            (
                self.grow
                and (
                    paper_like or self.selection != "tournament" or self.blocks > MAX_GROWN_BLOCKS
                ),
                "grow needs tournament selection, 8 blocks at most, and none of the paper preset",
            ),
            (auction and self.blocks > 6, "the auction takes 6 blocks at most"),
            (
                self.population * self.max_nodes > MAX_GENOME_CODES,
                f"population times max_nodes is over the limit of {MAX_GENOME_CODES:,}",
            ),
            (
                self.population * self.cases > MAX_RESULTS,
                f"population times cases is over the limit of {MAX_RESULTS:,}",
            ),
        ):
            if conflict:
                raise InputError(message)
