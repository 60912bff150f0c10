"""The one Post economy learns a user's world, and its program can be checked and replayed."""

import dataclasses
import functools
import itertools
import random
from pathlib import Path

import numpy as np
import pytest

import evoblocks
from evoblocks import FAILED, GOING, SOLVED, InputError, below, pop, push, top
from evoblocks.core.pickling import HoldsFunctions
from evoblocks.post.economy.market import living_rules
from evoblocks.post.program import PostProgram
from evoblocks.post.reduction import sampled_and_reduced
from evoblocks.post.settings import HayekSettings, PostSettings
from evoblocks.rules.reducer import Budget
from evoblocks.runtime.figures.animation import save_animation
from tests.support import PAPERS_POST, ROOT


def _draw(board, rng):
    for _ in range(board.size):
        push(board, 0, below(rng, 3))


def _act(board, action):
    """Move field 0 to field 1, but drop each symbol that repeats the last one kept."""
    if (top(board, 0) == top(board, 1)) != (action == 1):
        return FAILED
    symbol = pop(board, 0)
    if action == 0:
        push(board, 1, symbol)
    return GOING if board.length[0] else SOLVED


SQUEEZE = evoblocks.StringWorld(
    fields=2,
    symbols="abc",
    actions=["keep", "drop"],
    draw=_draw,
    act=_act,
    limit=lambda size: size,
    largest_size=50,
)
BY_HAND = "(x0 y0)(x1 y0) -> drop\n(x0)(x1) -> keep"


def read(text):
    return evoblocks.read_post(text, world=SQUEEZE)


def learn(**settings):
    return evoblocks.Run(evoblocks.PostEconomy(SQUEEZE, seed=1, **settings)).complete()


@pytest.fixture(scope="module")
def run():
    return learn()


def test_a_solved_run_has_a_report_that_passed_and_names_its_sizes(run):
    report = run.summary["verification"]
    assert run.solved
    assert report.passed
    assert report["sizes"] == [*range(1, 21), 25, 31, 39, 49, 50]
    assert "Sizes checked: 1 to 20, 25, 31, 39, 49, 50." in str(report)
    assert (report["economy"]["took_off"], report["found_by"]) == (True, "take-off")


def test_the_program_is_short_and_squeezes_every_short_word(run):
    assert len(run.program) == 2
    for word in itertools.product("abc", repeat=4):
        left, kept = "".join(word), ""
        while left:
            kept += left[-1] * (run.program([left, kept]) == ["keep"])
            left = left[:-1]
        assert kept == "".join(symbol for symbol, _ in itertools.groupby(word[::-1]))


def test_the_economy_that_took_off_solves_large_instances_with_nothing_deleted(run):
    living = PostProgram(SQUEEZE, *living_rules(run.state.economies[run.state.leader].market))
    assert len(living) > len(run.program)
    assert sum(evoblocks.replay(living, blocks=50, seed=seed).solved for seed in range(20)) >= 17


def test_a_run_ends_soon_after_an_audit_when_no_economy_takes_off(monkeypatch):
    monkeypatch.setattr("evoblocks.post.economy.period.MARGIN", 1000.0)
    run = learn(wait=2)
    report = run.summary["verification"]
    assert (run.solved, run.state.waited) == (True, 2)
    assert (report["economy"]["took_off"], report["found_by"]) == (False, "audit")
    assert "did not take off" in str(report)
    assert "An audit found the program" in str(report)


def test_a_saved_program_can_be_checked_again(run):
    program = read(str(run.program))
    assert evoblocks.verify(program, world=SQUEEZE, seed=5).passed
    assert evoblocks.verify(program, up_to=3)["sizes"] == [1, 2, 3]
    assert program.describe() == run.program.describe()
    with pytest.raises(InputError, match="up-to must be from 1 to 50"):
        evoblocks.verify(program, up_to=51)


def test_a_fault_at_large_sizes_only_is_found_and_can_be_replayed():
    report = evoblocks.verify(faulty := read(f"(x0)(x1{' y0 y1' * 3}{' y2 y3' * 2}) ->\n{BY_HAND}"))
    assert not report.passed
    assert report["by_size"]["10"]["solved"] == report["by_size"]["10"]["total"]
    story = evoblocks.replay(faulty, start=report["smallest_failure"])
    assert (story.solved, story.frames[-2].rule) == (False, 0)


def test_the_last_action_counts_toward_the_limit():
    one_short = dataclasses.replace(SQUEEZE, limit=lambda size: max(size - 1, 1))
    report = evoblocks.verify(read(BY_HAND), world=one_short, up_to=2)
    assert [each["solved"] for each in report["by_size"].values()] == [2000, 0]
    assert report["cause"] == "overruns the action limit"


def test_the_reducer_merges_rules_that_differ_in_a_symbol_and_mends_a_rare_fault():
    table = [f"(x0 {symbol})(x1 {symbol}) -> drop" for symbol in "abc"]
    program = read("\n".join(["(a b c)() -> drop", *table, "(x0 y0)(x1) -> keep"]))
    assert sampled_and_reduced(program, (0,), Budget()).lines() == BY_HAND.splitlines()
    assert sampled_and_reduced(read("(x0)(x1) -> keep"), (0,), Budget()) is None


def test_a_replay_follows_a_start_a_size_or_a_seed(tmp_path):
    story = evoblocks.replay(program := read(BY_HAND), start="(baa)()", world=SQUEEZE)
    assert [frame.rule for frame in story.frames] == [1, 0, 1, None]
    assert (story.frames[-1].columns, story.solved) == ([[], ["a", "b"]], True)
    save_animation(story, tmp_path / "squeeze.gif")
    assert (tmp_path / "squeeze.gif").read_bytes().startswith(b"GIF")
    one, other = (evoblocks.replay(program, blocks=12, seed=seed).frames for seed in (1, 2))
    assert len(one) == len(other) == 13
    assert one != other
    with pytest.raises(InputError, match=r"a start is 2 fields of abc, such as \("):
        evoblocks.replay(program, start="(abd)()")
    with pytest.raises(InputError, match="sizes run from 1 to 50"):
        evoblocks.replay(program, blocks=51)


def test_another_world_is_matched_by_its_names():
    other = dataclasses.replace(SQUEEZE, symbols="cba", actions=["drop", "keep"])
    moved = read("(x0 a)(x1) -> keep").in_world(other)
    assert moved.world is other
    assert moved.lines() == ["(x0 a)(x1) -> keep"]


@pytest.mark.parametrize(
    ("world", "cause"),
    [
        (dataclasses.replace(SQUEEZE, fields=3), r"the world has \(...\)\(...\)\(...\)$"),
        (dataclasses.replace(SQUEEZE, symbols="bc"), "it has no symbol 'a'$"),
        (dataclasses.replace(SQUEEZE, actions=["go"]), "it has no action 'keep'$"),
        (evoblocks.four_stacks(), "does not fit this world"),
        (HoldsFunctions(), "need a StringWorld, not HoldsFunctions$"),
    ],
)
def test_a_world_that_does_not_fit_is_refused(world, cause):
    for tool in evoblocks.verify, evoblocks.replay:
        with pytest.raises(InputError, match=cause):
            tool(read("(x0 a)(x1) -> keep"), world=world)


def test_a_program_for_the_four_stacks_is_refused_in_a_users_world():
    with pytest.raises(InputError, match="does not fit this world"):
        evoblocks.verify(evoblocks.load_program(PAPERS_POST), world=SQUEEZE)


def test_a_world_that_is_not_repeatable_is_named():
    def draw(board, rng):
        push(board, 0, np.random.randint(3))

    def act(board, action):
        return FAILED if random.random() < 0.2 else GOING

    np.random.seed(1)
    random.seed(1)
    for name, function in ("draw", draw), ("act", act):
        with pytest.raises(InputError, match=f"^{name} is not repeatable[^\n]*$"):
            evoblocks.PostEconomy(dataclasses.replace(SQUEEZE, **{name: function}))


def test_hayek_is_the_post_economy_of_the_four_stacks():
    ways = evoblocks.hayek4(seed=4), evoblocks.PostEconomy(evoblocks.four_stacks(), seed=4)
    assert type(ways[0]) is type(ways[1]) is evoblocks.PostEconomy
    assert ways[0].config == ways[1].config
    assert len({repr(evoblocks.Run(way).step() | {"seconds": 0}) for way in ways}) == 1


def test_settings_and_a_world_must_go_together():
    build = evoblocks.PostEconomy.from_settings
    assert build(PostSettings.make(seed=3), SQUEEZE).config == (
        evoblocks.PostEconomy(SQUEEZE, seed=3).config
    )
    with pytest.raises(InputError, match="are for four stacks"):
        build(HayekSettings(), SQUEEZE)
    with pytest.raises(InputError, match="need a StringWorld"):
        build(PostSettings())
    with pytest.raises(InputError, match="unknown parameter 'reward'"):
        evoblocks.PostEconomy(SQUEEZE, reward="partial")


def test_only_instances_that_were_failed_are_replayed():
    def remembered(**settings):
        run = evoblocks.Run(evoblocks.PostEconomy(SQUEEZE, seed=1, economies=1, **settings))
        run.step()
        curriculum = run.state.economies[0].market.curriculum
        return curriculum.course["failures"][0], (curriculum.tried - curriculum.solved).sum()

    kept, failed = remembered()
    assert 0 < kept < failed
    assert remembered(replay_share=0)[0] == 0


@pytest.mark.parametrize("bids", ["learned", "both"])
def test_post_agents_can_learn_their_bids_and_money_is_conserved(bids, tmp_path):
    search = functools.partial(evoblocks.hayek4, bids=bids, seed=1, max_agents=64)
    evoblocks.evolve(search(max_instances=1), name="a", out=tmp_path, workers=1)
    run = evoblocks.evolve(search(max_instances=2500), name="a", out=tmp_path, resume=True)
    assert [each.learns for each in run.state.economies] == [bids == "learned", True]
    ledger = run.state.economies[1].market.ledger
    books, bids = ledger.books[0], ledger.accounts["bid"][ledger.accounts["alive"]]
    assert books["rewards"] > 0 and np.ptp(bids) > 0
    held = ledger.accounts["wealth"].sum() + books["root_wealth"]
    assert held == pytest.approx(books["rewards"] - books["taxes"])


def test_the_commands_take_a_string_world_from_a_file(cli):
    page = (ROOT / "docs/string-worlds.md").read_text()
    Path("squeeze.py").write_text(page.split("```python\n")[1].split("```")[0])
    world = "--world", "squeeze.py:world"
    assert cli("hayek", *world, "--seed", 1, "--name", "a", "--max-instances", 1)[0] in (0, 1)
    assert "give --world" in cli("hayek", "--resume", "a")[2]
    assert cli("hayek", *world, "--resume", "a", "--max-instances", 10**7)[0] == 0
    assert "drop" in cli("show", "runs/a", *world)[1]
    assert "300" in cli("verify", "runs/a", *world)[1]
    assert cli("replay", "runs/a", *world, "--blocks", 3, "--save", "a.gif")[0] == 0
    assert "give --world" in cli("verify", "runs/a")[2]
    assert "would do nothing" in cli("hayek", *world, "--colours", 4)[2]


@pytest.mark.parametrize("symbols", ["()", "# ", "10", "\\→"])
def test_any_symbols_survive_the_file(symbols):
    world = evoblocks.StringWorld(
        fields=2,
        symbols=symbols,
        actions=["go"],
        draw=lambda board, rng: None,
        act=lambda board, action: 0,
        limit=abs,
        largest_size=3,
    )
    first, second = {"()": (r"\(", r"\)"), "# ": (r"\u0023", r"\u0020")}.get(
        symbols, (symbols[0], symbols[1].replace("→", r"\u2192"))
    )
    program = evoblocks.read_post(f"({first})(x0 {second}) -> go", world=world)
    for each in program, evoblocks.read_post(str(program), world=world):
        assert each.actions([symbols[0], symbols]) == ["go"]
        assert not each.actions([symbols[1], symbols])
