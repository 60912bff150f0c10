"""The parameters of an economy of Post agents."""

from dataclasses import dataclass

from evoblocks.core.settings import option
from evoblocks.economy.settings import EconomySettings


@dataclass(frozen=True, kw_only=True)
class PostSettings(EconomySettings):
    step_tax: float = option(1e-6, "tax for each step of the matcher")
    match_steps: int = option(500, "in training, a match fails after this many steps", 1, 10**6)
    rule_lifetime: int = option(0, "remove a rule after this many instances without a match")
    gentle: bool = option(True, "mutate rules gently, not as the paper does")
    merge_variables: bool = option(True, "merge neighbouring variables that occur only once")
    single_share: float = option(0.7, "share of children that are one mutated rule", 0, 1)
    novel_share: float = option(0.5, "share of those redrawn until they act in a new way", 0, 1)
    mirror_share: float = option(0.0, "share of those that get the rule's mirror image too", 0, 1)
    hand_rate: float = option(0.0, "chance that a pattern edit or a new rule uses the hand", 0, 1)
    k0: float = option(0.5, "")
    k1: float = option(0.0, "")
    k2: float = option(0.0, "")
    k3: float = option(0.15, "")
    k4: float = option(0.15, "")
    k5: float = option(30.0, "")
    k6: float = option(0.5, "")
    k7: float = option(0.0, "")
    k8: float = option(0.0, "")
    k9: float = option(0.0, "")
