"""The living economy learns, and what a run says of it is so."""

import json
from pathlib import Path

import numpy as np
import pytest

import evoblocks
from evoblocks.post import play
from evoblocks.post.checks import exhaustive, explain
from evoblocks.post.checks.trace import random_instance
from evoblocks.post.economy import auction
from evoblocks.post.economy.auction import sample
from evoblocks.post.economy.market import living_rules
from evoblocks.post.economy.warm_up import compile_later_kernels
from evoblocks.post.program import PostProgram
from evoblocks.search.cases import make_cases
from tests import models

WORLD = evoblocks.four_stacks(3)


@pytest.fixture(scope="module")
def run():
    return evoblocks.evolve(evoblocks.hayek4(seed=1))


def test_the_unpruned_economy_solves_long_instances_by_the_plain_model(run):
    market = run.state.economies[run.state.leader].market
    living = PostProgram(WORLD, *living_rules(market))
    rules = [models.post_rule(line.split(" ", 1)[1]) for line in living.lines()]
    cases = make_cases(np.arange(2, 42, 2), np.random.default_rng(0))
    solved = [
        models.play_stacks(
            rules, "", random_instance(WORLD, size, seed)[1:-1].split(")("), 10 * size
        )[0]
        for size, seed in cases.tolist()
    ]
    assert solved == sample(market, WORLD.physics(), cases).solved.tolist()
    assert sum(solved) >= 17
    assert len(living.rules) > 20
    economy = run.summary["verification"]["economy"]
    assert economy["took_off"]
    assert economy["sampled_score"] == round(run.logbook[-1]["sampled_score"], 1) >= 150


def test_the_program_is_proved_and_is_what_deletion_leaves_of_the_living_rules(run):
    assert run.solved
    assert evoblocks.verify(evoblocks.read_post(str(run.program)), seed=9)["proof"] == "proved"
    assert len(run.program.rules) <= 7
    living, bids = living_rules(run.state.economies[run.state.leader].market)
    for rule, bid in zip(run.program.rules, run.program.bids, strict=True):
        assert any(
            set(rule["right"][: rule["right_size"]]) <= set(source["right"][: source["right_size"]])
            and rule["left_size"] <= source["left_size"]
            for source in living[bids == bid]
        )


def test_the_plots_show_the_take_off_and_a_chain_of_agents(run):
    figures = run.figures()
    assert figures.keys() == {"fitness", "agents", "sizes", "bids"}
    assert "its program is proved" in figures["fitness"].axes[1].get_legend_handles_labels()[1]
    example = run.summary["verification"]["example"]
    assert example["reward"] == example["size"] == 100
    assert "move the top of" in "".join(figures["bids"].axes[0].get_legend_handles_labels()[1])
    assert len(example["bids"]) > 150
    assert example["bids"][-1] > example["bids"][0]


def test_nothing_that_an_audit_learns_reaches_the_economy():
    def lived(**settings):
        run = evoblocks.Run(evoblocks.hayek4(seed=2, patience=3, **settings))
        for _ in range(24):
            if not run.over:
                run.step()
        return run.state.effort, [
            (each.number, repr(each.market.ledger.accounts.tolist()))
            for each in run.state.economies
        ]

    (plain_effort, plain), (effort, audited) = lived(audit_share=0), lived(audit_share=0.5)
    assert effort > plain_effort
    assert audited == plain
    assert max(number for number, _ in plain) > 1  # a stalled one was replaced


def test_early_stops_at_the_first_proof_and_efficient_at_few_actions():
    early = evoblocks.evolve(evoblocks.hayek4(seed=3, early=True, efficient=True))
    assert early.solved
    assert evoblocks.verify(early.program, seed=9)["sampled"]["100"]["actions_per_block"] < 5.05


def test_a_proved_program_earns_exit_0_when_the_budget_ends_before_take_off(cli):
    flags = ["--seed", 3, "--max-centre", 3, "--audit-share", 0.5, "--workers", 1]
    cli("hayek", *flags, "--early", "--name", "early")
    instances = Path("runs/early/log.csv").read_text().splitlines()[-1].split(",")[0]
    status, output, _ = cli("hayek", *flags, "--max-instances", instances, "--name", "a")
    assert status == 0
    assert "Proved universal" in output
    assert "The economy did not take off" in output
    assert not json.loads(Path("runs/a/summary.json").read_text())["verification"]["economy"][
        "took_off"
    ]


def test_the_warm_up_calls_the_kernels_as_a_run_does(run):
    """Or it would compile code that the run cannot use."""
    kernels = auction._sample, play._play_cases, exhaustive._play_all, explain._match_all
    run.program.describe()
    before = [len(each._whole.signatures) for each in kernels]
    compile_later_kernels()
    assert [len(each._whole.signatures) for each in kernels] == before
