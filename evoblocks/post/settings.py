"""The settings of the searches for Post programs. No kernel is loaded, so `--help` is quick."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, ClassVar

from evoblocks.core.errors import InputError
from evoblocks.core.settings import (
    MAX_RESULTS,
    PRESETS,
    Implied,
    Need,
    RunSettings,
    option,
    when,
    with_default,
)
from evoblocks.economy.settings import FIXED, EconomySettings
from evoblocks.post.preset import PRESET

MAX_AGENTS = 10**6  # over all economies
SPARE_SYMBOLS = (3, 5)  # beyond one for each field: the economies of a race take turns at these
SINGLE_RULES = Need(lambda settings: settings.single_share, "a single_share above 0")


@dataclass(frozen=True, kw_only=True)
class RuleSettings(RunSettings):
    """How Post rules are drawn, mutated and matched."""

    match_steps: int = option(500, "in training, a match fails after this many steps", 1, 10**6)
    gentle: bool = option(True, "draw and mutate rules by small edits, not as the paper does")
    tie_share: float = option(
        0.4,
        "share of small edits that make two places match, or undo that",
        0,
        1,
        needs=when("gentle"),
    )
    merge_variables: bool = option(True, "drop the variables that demand nothing")
    hand_rate: float = option(0.0, "chance that a pattern edit or a new rule uses the hand", 0, 1)


@dataclass(frozen=True, kw_only=True)
class PostSettings(EconomySettings, RuleSettings):
    """For `PostEconomy` in a user's string world."""

    root_fills_gaps: bool = with_default(EconomySettings, "root_fills_gaps", True)
    fresh_share: float = with_default(EconomySettings, "fresh_share", 0.0, needs=SINGLE_RULES)
    redraws: int = with_default(EconomySettings, "redraws", 0, needs=SINGLE_RULES)
    max_centre: int = with_default(EconomySettings, "max_centre", 150, high=1500)
    clone_share: float = with_default(EconomySettings, "clone_share", 0.3)
    epsilon: float = with_default(EconomySettings, "epsilon", 0.1)
    audit_share: float = with_default(EconomySettings, "audit_share", 0.2, low=0)
    end_repeats: bool = option(True, "an instance ends, unpaid, when its world repeats")
    step_tax: float = option(2e-5, "tax for each step of the matcher", needs=FIXED)
    rule_lifetime: int = option(
        0, "remove a rule after this many instances without a match; 0 is never", needs=FIXED
    )
    single_share: float = option(
        1.0,
        "share of children that are one rule; the rest are made as in the paper",
        0,
        1,
        needs=FIXED,
    )
    max_symbols: int = option(
        0,
        "a mutation may not make a left side longer than this; 0 suits it to the world",
        0,
        64,
        needs=SINGLE_RULES,
    )
    mirror: bool = option(True, "a single rule comes with its mirror image", needs=SINGLE_RULES)
    patience: int = option(
        200,
        "replace an economy that has not advanced in this many million matcher steps; 0 is never",
    )
    economies: int = option(2, "independent economies that race", 1, 1000)
    cover_share: float = option(
        0.3,
        "share of new rules that are drawn to match the board; above 0, all of Root's are",
        0,
        1,
    )
    replay_share: float = option(
        0.3, "share of instances that repeat one which the economy failed", 0, 0.9, needs=FIXED
    )
    early: bool = option(False, "stop at the first program that passes, before any take-off")
    wait: int = option(
        30,
        "end this many periods after the best program passed, even with no take-off; 0 is never",
        needs=Need(lambda settings: not settings.early, "a run that is not early"),
    )

    def symbols_allowed(self, fields: int, economy: int) -> int:
        """The longest left side that a mutation may make, in the economy of this number."""
        return self.max_symbols or fields + SPARE_SYMBOLS[economy % len(SPARE_SYMBOLS)]

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.early and not self.audit_share:
            raise InputError("early needs audits: audit_share must be above 0")
        if self.economies < len(self.bid_kinds):
            raise InputError("both kinds of bid need at least two economies")
        if self.economies * self.max_agents > MAX_AGENTS:
            raise InputError(f"economies times max_agents is over the limit of {MAX_AGENTS:,}")


@dataclass(frozen=True, kw_only=True)
class StringWorldSettings(PostSettings):
    # A world's file may move between sittings. The world itself is compared instead.
    BUDGETS = (*PostSettings.BUDGETS, "world")
    search = "post.economy.race:PostEconomy.from_settings"

    world: str = option("", "a StringWorld in a file", metavar="FILE.py:NAME")
    selection: str = option("auction", "only the economy is offered here", choices=("auction",))


@dataclass(frozen=True, kw_only=True)
class StacksSettings(RuleSettings):
    """What every search in the paper's world of four stacks has."""

    preset: str = option("default", "'paper' takes the paper's own settings", choices=PRESETS)
    colours: int = option(3, "number of colours", 2, 16)
    selection: str = option(
        "auction",
        "the economy, or one of the controls",
        choices=("auction", "proportional", "hillclimb", "lexicase"),
    )


@dataclass(frozen=True, kw_only=True)
class HayekSettings(PostSettings, StacksSettings):
    JOB = "selection auction or proportional"
    IMPLIED: ClassVar[Implied] = {
        ("preset", "paper"): PRESET,
        ("early", True): {"audit_share": 0.1},
    }
    search = "post.economy.race:PostEconomy.from_settings"
    WARM_UP = "evoblocks.post.economy.warm_up"

    reward: str = option(
        "end",
        "'partial' also pays for each block newly in its place",
        choices=("end", "partial"),
        needs=FIXED,
    )
    early: bool = option(False, "stop at the first proved program, before the economy takes off")
    efficient: bool = option(False, "go on until the program takes few actions")
    target_actions: float = option(
        5.0, "the most actions for each block, at 100 blocks", 2, needs=when("efficient")
    )
    audit_share: float = with_default(PostSettings, "audit_share", 0.05)
    root_fills_gaps: bool = with_default(PostSettings, "root_fills_gaps", False)
    cover_share: float = with_default(PostSettings, "cover_share", 0.0)
    replay_share: float = with_default(PostSettings, "replay_share", 0.0)
    wait: int = with_default(PostSettings, "wait", 0)
    max_symbols: int = with_default(PostSettings, "max_symbols", 9)
    patience: int = with_default(PostSettings, "patience", 30)

    @property
    def proportional(self) -> bool:
        return self.selection == "proportional"

    @property
    def partial_reward(self) -> bool:
        return self.reward == "partial"

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.selection not in ("auction", "proportional"):
            raise InputError(f"selection {self.selection} has no economy: use hayek4")
        if self.proportional and (self.efficient or self.bids != "fixed"):
            raise InputError(
                f"{'efficient' if self.efficient else 'a learned bid'} needs the auction"
            )


@dataclass(frozen=True, kw_only=True)
class ControlSettings(StacksSettings):
    """For a search with no economy."""

    BUDGETS = EconomySettings.BUDGETS
    IMPLIED: ClassVar[Implied] = {
        ("preset", "paper"): {key: PRESET[key] for key in ("gentle", "merge_variables")}
    }

    max_instances: int = with_default(
        EconomySettings, "max_instances", EconomySettings.max_instances
    )
    cases: int = option(16, "instances that test a program", 1, 10_000)


@dataclass(frozen=True, kw_only=True)
class HillClimbSettings(ControlSettings):
    JOB = "selection lexicase or hillclimb"
    search = "post.controls.hillclimb:HillClimb"

    gentle: bool = with_default(ControlSettings, "gentle", False)
    merge_variables: bool = with_default(ControlSettings, "merge_variables", False)
    cases: int = with_default(ControlSettings, "cases", 100)


@dataclass(frozen=True, kw_only=True)
class PostLexicaseSettings(ControlSettings):
    JOB = "selection lexicase"
    search = "post.controls.lexicase:PostLexicase"

    population: int = option(400, "programs in a generation", 2, 200_000)
    mirror: bool = option(True, "a new rule may come with its mirror image")

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.population * self.cases > MAX_RESULTS:
            raise InputError(f"population times cases is over the limit of {MAX_RESULTS:,}")


KINDS = (HayekSettings, HillClimbSettings, PostLexicaseSettings)


def kind_for(values: Mapping[str, Any]) -> type[RunSettings]:
    """The settings of the search that these values ask for."""
    asked = StacksSettings.unchecked({"selection": values.get("selection", "auction")})
    controls = {"hillclimb": HillClimbSettings, "lexicase": PostLexicaseSettings}
    return controls.get(asked.selection, HayekSettings)
