"""The settings of an economy of Post agents. No kernel is loaded here, so `--help` is quick."""

from dataclasses import dataclass
from typing import ClassVar

from evoblocks.core.errors import InputError
from evoblocks.core.settings import (
    MAX_RESULTS,
    PRESETS,
    Implied,
    RunSettings,
    idle_unless,
    names_of,
    option,
)
from evoblocks.economy.settings import EconomySettings
from evoblocks.post.preset import PRESET

MAX_AGENTS = 10**6  # over all economies
# What runs did before these settings were added, or before their defaults changed.
FORMER_WORLD_DEFAULTS = {
    "cover_share": 0.0,
    "replay_share": 0.0,
    "wait": 0,
    "early": True,
    "root_fills_gaps": False,
}
FORMER_STACKS_DEFAULTS = {"cover_share": 0.0, "replay_share": 0.0, "wait": 0, "reward": "end"}
SPARE_SYMBOLS = (3, 5)  # beyond one for each field: the economies of a race take turns at these
PATIENCE = "replace an economy whose c has not risen in this many million matcher steps; 0 is never"
COVER_SHARE = "share of new rules that are drawn to match the board; above 0, all of Root's are"
REPLAY_SHARE = "share of instances that repeat one which the economy failed"
MAX_SYMBOLS = "a mutation may not make a left side longer than this; 0 suits it to the world"
WAIT = "end this many periods after the best program passed, even with no take-off; 0 is never"


@dataclass(frozen=True, kw_only=True)
class PostSettings(EconomySettings):
    """For a user's string world."""

    root_fills_gaps: bool = option(True, "Root also creates an agent whenever nobody bids")
    fresh_share: float = option(0.0, "share of drafted children that are new, not mutated", 0, 1)
    redraws: int = option(0, "tries at a child that acts here, and in a new way", 0, 1000)
    audit_share: float = option(0.2, "the most of the work that goes to audits", 0, 0.9)
    max_centre: int = option(150, "the largest centre c of the curriculum", 1, 1500)
    clone_share: float = option(0.3, "share of children that copy the parent, at a new bid", 0, 1)
    end_repeats: bool = option(True, "an instance ends, unpaid, when its world repeats")
    epsilon: float = option(0.1, "how far a newborn's bid tops the best bid", 1e-9)
    step_tax: float = option(2e-5, "tax for each step of the matcher")
    match_steps: int = option(500, "in training, a match fails after this many steps", 1, 10**6)
    rule_lifetime: int = option(0, "remove a rule after this many instances without a match")
    gentle: bool = option(True, "draw and mutate rules gently, not as the paper does")
    tie_share: float = option(0.4, "share of gentle edits that tie two places or loosen one", 0, 1)
    merge_variables: bool = option(True, "drop the variables that demand nothing")
    single_share: float = option(
        1.0, "share of children that are one rule; the rest are made as in the paper", 0, 1
    )
    max_symbols: int = option(0, MAX_SYMBOLS, 0, 64)
    mirror: bool = option(True, "a single rule comes with its mirror image")
    hand_rate: float = option(0.0, "chance that a pattern edit or a new rule uses the hand", 0, 1)
    patience: int = option(200, PATIENCE)
    economies: int = option(2, "independent economies that race", 1, 1000)
    cover_share: float = option(0.3, COVER_SHARE, 0, 1)
    replay_share: float = option(0.3, REPLAY_SHARE, 0, 0.9)
    early: bool = option(False, "stop at the first program that passes, before any take-off")
    wait: int = option(30, WAIT)

    def symbols_allowed(self, fields: int, economy: int) -> int:
        """The longest left side that a mutation may make, in the economy of this number."""
        return self.max_symbols or fields + SPARE_SYMBOLS[economy % len(SPARE_SYMBOLS)]

    def idle(self) -> dict[str, str]:
        return idle_unless(
            (self.gentle, "tie_share", "gentle mutation"),
            (self.single_share, "fresh_share redraws mirror max_symbols", "a single_share above 0"),
            (not self.early, "wait", "a run that is not early"),
        )

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.early and not self.audit_share:
            raise InputError("early needs audits: audit_share must be above 0")
        if self.economies * self.max_agents > MAX_AGENTS:
            raise InputError(f"economies times max_agents is over the limit of {MAX_AGENTS:,}")


@dataclass(frozen=True, kw_only=True)
class HayekSettings(PostSettings):
    """For the four stacks."""

    IMPLIED: ClassVar[Implied] = {
        ("preset", "paper"): PRESET,
        ("selection", "hillclimb"): {"gentle": False, "merge_variables": False, "cases": 100},
        ("early", True): {"audit_share": 0.1},
    }

    preset: str = option("default", "'paper' is Hayek4 to the letter", choices=PRESETS)
    colours: int = option(3, "number of colours", 2, 16)
    selection: str = option(
        "auction",
        "the economy, or one of the controls",
        choices=("auction", "proportional", "hillclimb", "lexicase"),
    )
    reward: str = option(
        "end", "'partial' also pays for each block newly in its place", choices=("end", "partial")
    )
    early: bool = option(False, "stop at the first proved program, before the economy takes off")
    efficient: bool = option(False, "go on until the program takes few actions")
    target_actions: float = option(5.0, "efficient: actions a block, at 100 blocks", 2)
    audit_share: float = option(0.05, "the most of the work that goes to audits", 0, 0.9)
    root_fills_gaps: bool = option(False, "Root also creates an agent whenever nobody bids")
    cover_share: float = option(0.0, COVER_SHARE, 0, 1)
    replay_share: float = option(0.0, REPLAY_SHARE, 0, 0.9)
    wait: int = option(0, WAIT)
    max_symbols: int = option(9, MAX_SYMBOLS, 0, 64)
    patience: int = option(30, PATIENCE)
    population: int = option(400, "lexicase: programs in a generation", 2, 200_000)
    cases: int = option(16, "lexicase and hillclimb: instances that test a program", 1, 10_000)

    @property
    def search(self) -> str:
        """The experiment's module in this package, and what makes it from these settings."""
        controls = {
            "hillclimb": "post.controls.hillclimb:HillClimb",
            "lexicase": "post.controls.lexicase:PostLexicase",
        }
        return controls.get(self.selection, "post.economy.race:PostEconomy.from_settings")

    @property
    def has_economy(self) -> bool:
        return self.selection in ("auction", "proportional")

    @property
    def proportional(self) -> bool:
        return self.selection == "proportional"

    @property
    def partial_reward(self) -> bool:
        return self.reward == "partial"

    def idle(self) -> dict[str, str]:
        economy = self.has_economy
        shared = "max_instances match_steps gentle tie_share merge_variables hand_rate mirror"
        terms = " ".join(names_of(PostSettings) - names_of(RunSettings) - set(shared.split()))
        return (super().idle() if economy else {}) | idle_unless(
            (economy, f"{terms} reward", "selection auction or proportional"),
            (self.selection != "hillclimb", "mirror", "the economy and lexicase"),
            (self.selection == "lexicase", "population", "selection lexicase"),
            (not economy, "cases", "selection lexicase or hillclimb"),
            (self.gentle, "tie_share", "gentle mutation"),
            (self.efficient, "target_actions", "efficient"),
        )

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.efficient and self.selection != "auction":
            raise InputError("efficient needs the auction")
        if self.population * self.cases > MAX_RESULTS:
            raise InputError(f"population times cases is over the limit of {MAX_RESULTS:,}")


KINDS = (HayekSettings,)


def kind_for(values: object) -> type[RunSettings]:
    return HayekSettings
