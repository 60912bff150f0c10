"""The parameters of an economy of Post agents."""

from dataclasses import dataclass

from evoblocks.core.settings import idle_unless, option
from evoblocks.economy.settings import EconomySettings

PATIENCE = "replace an economy whose c has not risen in this many million matcher steps; 0 is never"


@dataclass(frozen=True, kw_only=True)
class PostSettings(EconomySettings):
    clone_share: float = option(0.3, "share of children that copy the parent, at a new bid", 0, 1)
    skip_disturbed: bool = option(True, "instances in which a newborn won do not move c")
    end_repeats: bool = option(True, "an instance ends, unpaid, when its world repeats")
    epsilon: float = option(0.1, "how far a newborn's bid tops the best bid", 1e-9)
    step_tax: float = option(1e-6, "tax for each step of the matcher")
    match_steps: int = option(500, "in training, a match fails after this many steps", 1, 10**6)
    rule_lifetime: int = option(0, "remove a rule after this many instances without a match")
    gentle: bool = option(True, "draw and mutate rules gently, not as the paper does")
    tie_share: float = option(0.4, "share of gentle edits that tie two places or loosen one", 0, 1)
    merge_variables: bool = option(True, "drop the variables that demand nothing")
    single_share: float = option(
        1.0, "share of children that are one rule; the rest are made as in the paper", 0, 1
    )
    max_symbols: int = option(64, "a mutation may not make a left side longer than this", 1, 64)
    mirror: bool = option(True, "a single rule comes with its mirror image")
    hand_rate: float = option(0.0, "chance that a pattern edit or a new rule uses the hand", 0, 1)
    patience: int = option(0, PATIENCE)
    economies: int = option(2, "independent economies that race", 1, 1000)

    def idle(self) -> dict[str, str]:
        return idle_unless(
            (self.gentle, "tie_share", "gentle mutation"),
            (self.single_share, "fresh_share redraws mirror max_symbols", "a single_share above 0"),
        )
