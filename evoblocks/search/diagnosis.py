"""Why a search in a user's world may have failed."""

from evoblocks.rules.report import Evidence, Report

CAUSES = {
    "no reward": "Every return was the same, so nothing guided the search: add easier sizes.",
    "nobody bid": "Most of its failures came when no agent offered an action: see that the "
    "primitive set can act on every observation.",
    "still improving": "It was still improving: give it more time.",
    "stalled": "It had stopped improving: its rules may not be able to tell enough, or the goal "
    "may be out of reach.",
}
RECENT = 0.6  # a gain after this share of the effort


def diagnose(report: Report, varied: bool, gained_at: float, silent: bool = False) -> None:
    """`gained_at` is the share of the effort that had been spent at the last clear gain."""
    signs = not varied, silent, gained_at > RECENT, True
    cause = next(cause for cause, sign in zip(CAUSES, signs, strict=True) if sign)
    report.add("diagnosis", Evidence.SAMPLED, False, CAUSES[cause], diagnosis=cause)
