"""What a check of a program found, whatever its kind."""

import enum
from collections.abc import Mapping
from typing import Any, NamedTuple


class Evidence(enum.StrEnum):
    SAMPLED = "sampled"
    EXHAUSTIVE = "exhaustive"
    PROVED = "proved"


class Tally(NamedTuple):
    """An instance that could not be decided is neither solved nor part of the total."""

    solved: int = 0
    total: int = 0
    undecided: int = 0

    def __str__(self) -> str:
        return f"{self.solved:,} of {self.total:,}"

    @property
    def flawless(self) -> bool:
        return self.solved == self.total and not self.undecided

    @property
    def figures(self) -> dict[str, int]:
        return {key: count for key, count in self._asdict().items() if count or key != "undecided"}

    def plus(self, other: "Tally") -> "Tally":
        return Tally(*map(sum, zip(self, other, strict=True)))


class Finding(NamedTuple):
    evidence: Evidence
    holds: bool
    text: str


class Report(dict[str, object]):
    """The result of a check. `str()` gives it in words; as a dict, it is `verify --json`.

    Args:
        figures: The first of the dict's items.

    Attributes:
        findings: By name, each `Finding`: its `evidence` ("sampled", "exhaustive" or "proved"),
            whether it `holds`, and its `text`.
        effort: The work of a run's final check. It counts as the search's if that must go on.
        front: The programs of the rows under "front", if it has those.
    """

    def __init__(self, **figures: object) -> None:
        super().__init__(figures)
        self.findings: dict[str, Finding] = {}
        self.effort = 0
        self.front: tuple[Any, ...] = ()

    def add(
        self, name: str, evidence: Evidence, holds: bool, text: str, /, **figures: object
    ) -> None:
        """Note a finding, and the `figures` that the JSON gives for it."""
        self.findings[name] = Finding(evidence, holds, text)
        self.update(figures)

    def add_sizes(self, tallies: Mapping[int, Tally], actions: Mapping[int, int]) -> None:
        """Note how many random instances of each size were solved, and in how many `actions`."""
        text = "\n".join(f"Solves {tally} instances of size {n}." for n, tally in tallies.items())
        figures = {str(size): tally.figures for size, tally in tallies.items()}
        flawless = all(tally.flawless for tally in tallies.values())
        means = {str(n): actions[n] / tally.solved for n, tally in tallies.items() if tally.solved}
        self.add("sizes", Evidence.SAMPLED, flawless, text, by_size=figures, mean_actions=means)

    @property
    def passed(self) -> bool:
        """Whether the program did all that `verify` asks of it."""
        return bool(self.get("passed"))

    def __str__(self) -> str:
        return "\n".join(finding.text for finding in self.findings.values() if finding.text)

    def __repr__(self) -> str:
        return str(self) or super().__repr__()
