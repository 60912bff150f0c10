"""Hayek4 on the four-stack world: race economies to the certificate, and then for fewer actions."""

import json
from typing import Any

import numpy as np

from evoblocks.core.chance import new_seed
from evoblocks.core.kernel import Array
from evoblocks.core.mapping import Map
from evoblocks.economy.curriculum import make_cases
from evoblocks.experiments.experiment import Conclusion
from evoblocks.experiments.period import Brief
from evoblocks.experiments.race import PostEconomy, Race
from evoblocks.experiments.settings import HayekSettings
from evoblocks.post import certificate
from evoblocks.post.champion import Champion
from evoblocks.post.cleaning import cleaned
from evoblocks.post.play import Player
from evoblocks.post.program import PostProgram
from evoblocks.post.trace import random_instance, replay_post
from evoblocks.worlds.stacks import four_stacks

AUDIT_SIZES = np.arange(1, 17)
PRICED_AUDIT_SIZES = np.array([*range(1, 9), 12, 16, 24, 32, 40])
SCREEN_NEEDED = 497  # of 500: more than the certificate asks, so that luck rarely earns one
REPORTED_SIZES = (*range(1, 11), 15, 20, 30, 50, 100)


def certify(rules: Array, colours: int, rng: Array, map_: Map) -> dict[str, Any] | None:
    """The certificate, if the rules pass a screen on other instances and then earn it."""
    player, generator = Player(four_stacks(colours)), np.random.default_rng(new_seed(rng))
    for count, largest in ((500, 24), (10_000, 12)):
        cases = make_cases(1 + np.arange(count) % largest, generator)
        if not player.play(rules, cases, patience=50).solved.all():
            return None
    for size in certificate.SAMPLED_SIZES:
        screen = certificate.sample((rules, colours, size, certificate.SAMPLE, new_seed(rng)))
        if screen["solved"] < SCREEN_NEEDED:
            return None
    report = certificate.verify(rules, colours, seed=new_seed(rng), map_=map_, thorough=False)
    return report if report["certified"] else None


def final_report(program: PostProgram, findings: str, seed: int, map_: Map) -> dict[str, Any]:
    """The certificate that was earned, or else a fresh check; and what the plots show."""
    rules, colours = program.rules, len(program.world.symbols)
    report = json.loads(findings) or certificate.verify(rules, colours, seed=seed, map_=map_)
    sizes = [*REPORTED_SIZES, *[1000] * report["certified"]]
    samples = [
        (rules, colours, size, 500 if size <= 30 else 100 if size < 1000 else 20, seed)
        for size in sizes
    ]
    report["by_size"] = dict(zip(map(str, sizes), map(certificate.sample, samples), strict=True))
    start = random_instance(program.world, 10, seed)
    frames = replay_post(program, start).frames
    bids = [float(program.bids[frame.rule]) for frame in frames if frame.rule is not None]
    if not np.isnan(bids).any():
        report["example"] = {
            "instance": start,
            "reward": 10,
            "bids": [round(b, 3) for b in bids[:200]],
        }
    return report


class Hayek(PostEconomy):
    command = "hayek"

    def __init__(self, settings: HayekSettings) -> None:
        self.world, self.settings = four_stacks(settings.colours), settings

    def brief(self, state: Race, instances: int) -> Brief:
        brief = super().brief(state, instances)._replace(sizes=AUDIT_SIZES)
        if state.passed:
            price = self.settings.action_price
            return brief._replace(sizes=PRICED_AUDIT_SIZES, price=price, to_beat=0.0)
        return brief._replace(proportional=self.settings.selection == "proportional")

    def examine(self, state: Race, candidate: Champion, map_: Map) -> Race:
        settings = self.settings
        tidied = cleaned(PostProgram(self.world, candidate.rules, candidate.bids))
        candidate = candidate._replace(rules=tidied.rules)
        if state.passed:
            trial = certificate.sample((candidate.rules, settings.colours, 100, 100, 0))
            if (trial["actions_per_block"] or np.inf) >= _actions(state) + 0.05:
                return state
        report = certify(candidate.rules, settings.colours, state.rng, map_)
        if report is None:
            return state
        better = state._replace(champion=candidate, passed=True, findings=json.dumps(report))
        if state.passed and _actions(better) >= _actions(state):
            return state
        done = not settings.efficient or _actions(better) <= settings.target_actions
        return better._replace(solved=done, passed_at=state.passed_at or state.instances)

    def finished(self, state: Race) -> bool:
        extra = self.settings.efficient * self.settings.efficient_instances
        return state.solved and state.instances >= state.passed_at + extra

    def conclude(self, state: Race, map_: Map) -> Conclusion:
        program = self.program(state)
        return Conclusion(
            program, final_report(program, state.findings, self.settings.seed, map_), state.solved
        )


def _actions(state: Race) -> float:
    return json.loads(state.findings)["sampled"]["100"]["actions_per_block"]
