"""What a run on a user's world is asked for, and whether a sample of episodes meets it."""

import math
from collections.abc import Iterable, Mapping, Sequence
from typing import NamedTuple

from evoblocks.core.errors import InputError
from evoblocks.rules.report import Evidence, Report, Tally
from evoblocks.search.world import (
    Episode,
    World,
    average_return,
    is_finite,
    knows_success,
    require_success,
)

Samples = Mapping[int, Sequence[Episode]]  # by size


class Goal(NamedTuple):
    """With neither part, nothing is asked for and nothing is ever claimed."""

    share: float | None  # of instances solved, at each size
    mean_return: float | None  # at the largest size

    @property
    def exists(self) -> bool:
        return self != (None, None)

    def met_by(self, episodes: Iterable[Episode], count: int, largest: bool) -> bool:
        """On `count` episodes of one size. Takes no more of them once the answer must be no."""
        on_return = largest and self.mean_return is not None
        if self.share is None and not on_return:
            return self.exists
        played, failed = [], 0
        for episode in episodes:
            played.append(episode)
            failed += not episode.solved
            if self.share is not None and (count - failed) / count < self.share:
                return False
            if on_return and episode.abandoned:
                return False
        return self.mean_return is None or not largest or average_return(played) >= self.mean_return

    def met_by_all(self, samples: Samples) -> bool:
        return all(
            self.met_by(episodes, len(episodes), size == max(samples))
            for size, episodes in samples.items()
        )


def choose_goal(world: World, share: float | None, mean_return: float | None) -> Goal:
    """What the user asked for; else the world's own target return; else to solve everything."""
    if mean_return is not None and not is_finite(mean_return):
        raise InputError(f"target_return must be a number, not {mean_return!r:.40}")
    if share is not None:
        require_success(world)
    elif mean_return is None:
        mean_return = getattr(world, "target_return", None)
        if mean_return is None and knows_success(world):
            share = 1.0
    return Goal(share, None if mean_return is None else float(mean_return))


def report(world: World, goal: Goal, samples: Samples, on_return: bool) -> Report:
    found = Report()
    if knows_success(world):
        found.add_sizes(
            {size: Tally(sum(e.solved for e in each), len(each)) for size, each in samples.items()},
            {size: sum(e.actions for e in each if e.solved) for size, each in samples.items()},
        )
    if on_return:
        episodes = samples[max(samples)]
        mean = average_return(episodes)
        figures = {
            "mean": None if math.isnan(mean) else mean,
            "target": goal.mean_return,
            "abandoned": sum(each.abandoned for each in episodes),
            "total": len(episodes),
        }
        text = f"Its mean return over {len(episodes):,} episodes is {mean:.4g}."
        holds = goal.mean_return is None or mean >= goal.mean_return
        found.add("return", Evidence.SAMPLED, holds, text, **{"return": figures})
    return found
