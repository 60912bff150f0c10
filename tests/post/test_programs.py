import dataclasses
import itertools
import re
from pathlib import Path

import pytest

from evoblocks import InputError, load_program, read_post, replay, verify
from evoblocks.post.checks.exhaustive import count_instances
from evoblocks.post.checks.explain import explain
from evoblocks.post.stacks import four_stacks
from evoblocks.rules.program import Check
from evoblocks.search.outcome import FAILED
from tests import models
from tests.support import MENDED_POST, PAPERS_POST


def test_the_number_of_instances():
    assert [count_instances(3, size) for size in range(1, 7)] == [9, 90, 930, 9585, 97_713, 984_732]


def test_the_papers_program_is_not_universal():
    program = load_program(PAPERS_POST)
    report = verify(program, up_to=5)
    assert [size["solved"] for size in report["exhaustive"]["sizes"].values()] == [
        6,
        75,
        819,
        8616,
        88_998,
    ]
    assert report["exhaustive"]["total"] == 108_327
    assert (report["smallest_failure"], report["cause"]) == ("(a)(a)()()", "loops")
    assert replay(program, start="(ab)()(ab)()").ending == "The instance loops."


def test_mended_it_solves_every_small_instance_at_six_actions_a_block():
    report = verify(read_post(MENDED_POST))
    assert report["exhaustive"]["solved"] == report["exhaustive"]["total"] == 1_093_059
    assert report["sampled"]["100"]["actions_per_block"] == pytest.approx(6.0, abs=0.15)


def test_a_program_that_names_a_colour_is_checked_on_every_goal():
    text = "(bx0)(x1)(x2)(ax3) -> \n" + re.sub(r"(?m)^[\d.]+ ", "", MENDED_POST)
    rules = [
        (models.post_regex(re.findall(r"[xy]\d|\S", left)), re.findall(r"\w\d|\*", right))
        for left, right in re.findall(r"(?m)^(\(.*)->(.*)", text)
    ]
    solved = 0
    for goal in map("".join, itertools.product("abc", repeat=3)):
        for order in set(map("".join, itertools.permutations(goal))):
            for a, b in itertools.combinations_with_replacement(range(4), 2):
                solved += models.play_stacks(
                    rules, "", [goal, order[:a], order[a:b], order[b:]], 200
                )[0]
    assert 0 < solved < 930
    assert verify(read_post(text), up_to=3)["exhaustive"]["sizes"]["3"] == {
        "solved": solved,
        "total": 930,
    }


def test_a_game_that_the_matcher_gave_up_on_is_not_called_unsolved(cli):
    splits = "".join(f"x{n}" for n in range(12))  # so many ways to look for what is not there
    Path("slow.post").write_text(f"{MENDED_POST}99 ({splits}{'y0' * 12}x12)(x13)(x14)(x15) -> *")
    status, output, _ = cli("verify", "slow.post")
    assert status == 1
    assert "The matcher gave up on 500 random ones of 100 blocks." in output
    assert "Solves 0 of" not in output
    assert "Proved" not in output


@pytest.mark.parametrize(
    "retype",
    [
        str.upper,
        lambda text: "\ufeff" + text.replace("\n", "\r\n").replace("->", "→"),
        lambda text: text.replace("(", " ( ").replace("d1", " d 1 ").replace("y0", " y0\t"),
        lambda text: text.replace("colours", "Colors ").replace("35.8", "(5) 35.80"),
    ],
)
def test_a_retyped_program_is_the_same(tmp_path, retype):
    (tmp_path / "a.post").write_bytes(retype(PAPERS_POST.read_text()).encode())
    assert str(load_program(tmp_path / "a.post")) == str(load_program(PAPERS_POST))


def test_bids_order_the_rules_and_the_file_breaks_ties():
    program = read_post("1 ()()()() -> g1\n2 ()()()() -> g2\n1 ()()()() -> g3")
    assert [line[-2:] for line in program.lines()] == ["g2", "g1", "g3"]
    assert str(read_post(str(program))) == str(program)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("(x0)(x0)(x1) -> *", "f:1:13: expected 4 bracketed patterns"),
        ("\n(x0)(x0)(x1)(x2) -> q2d1", "f:2:21: expected an action: g1 g2 g3 d1 d2 d3 *, not 'q2'"),
        ("(x0)(z)()() -> *", "f:1:6: expected a variable"),
        ("(x0(x1)()() -> *", "f:1:4: expected ')'"),
        ("(x99)()()() -> *", "from 0 to 15"),
        ("()()()() *", "f:1:11: expected '->'"),
        ("1 ()()()() -> *\n()()()() -> *", "f:2:1: give a bid for every rule"),
        ("colours: 1", "f:1:10: colours must be from 2 to 16"),
        ("(" + "y0" * 70 + ")()()() -> *", "over the limit"),
        ("", "holds no rules"),
    ],
)
def test_a_broken_program_gets_its_place_and_cause(text, message):
    with pytest.raises(InputError, match=re.escape(message)):
        read_post(text, "f")


def explained(program):
    return explain(program.rules, program.world)


def test_rules_in_words_or_else_by_example():
    words = explained(load_program(PAPERS_POST))
    assert words[2] == "when the next block needed is in stack 3, move the top of 3 to 2"
    assert words[4] == "otherwise, move the top of 1 to 3"
    (drawn,) = explained(read_post("(x0)(x1)(x2y0)(x3y0) -> g2d3"))
    assert drawn.startswith("move the top of 2 to 3, for example here:")
    assert "[" in drawn


def test_a_changed_copy_of_the_four_stacks_is_not_proved_as_the_original():
    world = dataclasses.replace(four_stacks(), act=lambda board, action: FAILED)
    program = read_post("(x0)(x0)()() -> *", world=world)
    report = program.verify(Check(up_to=3))
    assert (report.passed, report["cause"]) == (False, "stops: no rule matches")
    assert "proof" not in report
