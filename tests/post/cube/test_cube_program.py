"""Cube programs: their files, their proofs, and what the tools make of them."""

import itertools
import json
import random
import re
from fractions import Fraction

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from PIL import Image

import evoblocks
from evoblocks import InputError, NoPlan
from evoblocks.post.cube import verdict
from evoblocks.post.cube.geometry import cubie_names
from evoblocks.post.cube.notation import is_cube_file
from evoblocks.post.cube.program import read_cube_program
from evoblocks.rules.story import Frame, Story
from evoblocks.runtime.figures.animation import save_animation
from tests.post.cube.stickers import (
    ALL_TURNS,
    LEARNED,
    SCRAMBLES,
    is_solved,
    place_of,
    solved_cube,
    turned,
)
from tests.support import PAPERS_POST

PROGRAMS = {side: read_cube_program(text) for side, text in LEARNED.items()}
BOTH = pytest.mark.parametrize("side", [2, 3])


def undone(turns):
    return [turn[0] + {"": "'", "2": "2", "'": ""}[turn[1:]] for turn in reversed(turns)]


def edited(*first_rules, without="no rule"):
    """The small cube's program, with these rules ahead of all others."""
    kept = [line for line in LEARNED[2].splitlines() if without not in line]
    return read_cube_program("\n".join([*kept, *(f"99 {rule}" for rule in first_rules)]))


@BOTH
def test_a_file_is_written_as_it_was_read(side):
    assert str(PROGRAMS[side]) == LEARNED[side].strip()
    assert is_cube_file(LEARNED[side]) and not is_cube_file(PAPERS_POST.read_text())


@BOTH
@settings(max_examples=15)
@given(scramble=SCRAMBLES)
def test_the_turns_solve_the_cube_as_it_is_held(side, scramble):
    turns = PROGRAMS[side].solve_scramble(" ".join(scramble))
    assert is_solved(turned(solved_cube(side), scramble + turns))


@BOTH
def test_the_proof_gives_the_exact_mean_and_the_most_turns(side):
    """Each case is played on the plain cube, from the state that its rule's inverse makes."""
    program, stages = PROGRAMS[side], {}
    homes = cubie_names(program.puzzle)
    rules = re.findall(r"\(x0 (\w+) x1\)\(x0 (\w+) x2\) -> (.*)", LEARNED[side])
    table = {(cubie, place): turns.split() for cubie, place, turns in rules}
    for cubie, start in table:
        place, turns = start, []
        while place != cubie:
            turns += table[cubie, place]
            moved = turned(solved_cube(side), table[cubie, place])
            assert all(place_of(moved, each) == each for each in homes[: homes.index(cubie)])
            place = place_of(moved, place)
        stages.setdefault(cubie, [[]]).append(turns)
    report = json.loads(json.dumps(evoblocks.verify(program)))
    assert report["passed"] and report["cases"] == {"solved": len(table), "total": len(table)}
    mean = sum(Fraction(sum(map(len, cases)), len(cases)) for cases in stages.values())
    assert (Fraction(report["exact_mean_turns"]), report["mean_turns"]) == (mean, float(mean))
    longest = list(itertools.chain(*(max(cases, key=len) for cases in stages.values())))
    assert program.solve_scramble(" ".join(undone(longest))) == longest
    assert report["most_turns"] == len(longest)


@pytest.mark.parametrize(
    ("rules", "without", "said", "solves_all"),
    [
        ([], "(x0 DLF x1)(x0 URF", "It does not solve every cube.*no rule matches", False),
        (["(x0 DLF x1)(x0 DRB x2) -> U"], "no rule", "does not solve.*again and again", False),
        (["(x0 DLF x1)(x0 DRB x2) ->"], "no rule", "does not solve.*again and again", False),
        (["(x0 DRB x1)(x0 URF x2) -> F"], "no rule", "Not proved.*take DLF away", None),
        (["(x0 DLF x1)(x0 DLF x2) -> U"], "no rule", "Not proved: rule 1 .* shape", False),
        (["(x0 DRB x1)(x3 URF x2) -> U"], "no rule", "Not proved: rule 1 .* shape", None),
        (["(x0 DRB x1)(x0 URF x1) -> U"], "no rule", "Not proved: rule 1 .* shape", True),
        (["(y0 DRB x1)(y0 DBL x2) -> U"], "no rule", "Not proved: rule 1 .* shape", True),
    ],
)
def test_an_edited_program_is_not_passed(monkeypatch, rules, without, said, solves_all):
    monkeypatch.setattr(verdict, "SAMPLED_SCRAMBLES", 80)
    program = edited(*rules, without=without)
    report = evoblocks.verify(program)
    assert re.search(said, str(report)) and not report.passed and "mean_turns" not in report
    assert solves_all in (None, report.findings["sample"].holds)
    if "failed_scramble" in report:
        with pytest.raises(NoPlan, match="fails on this cube"):
            program.solve_scramble(report["failed_scramble"])
        assert not evoblocks.replay(program, start=report["failed_scramble"]).solved
    assert len(program.describe().splitlines()) > len(program)


def test_a_harmless_edit_is_proved_and_the_higher_bid_acts():
    # F takes DLF to LUF, and the rule with the lower bid would leave it there.
    text = LEARNED[2] + "0.001 (x0 DLF x1)(x0 LUF x2) -> R\n99 (x5 DLF x3)(x5 LUF x4) -> U U' F'"
    assert place_of(turned(solved_cube(2), "F"), "DLF") == "LUF"
    program = read_cube_program(text)
    assert program(["DLF", "LUF"]) == ["U", "U'", "F'"] and evoblocks.verify(program).passed
    first = PROGRAMS[2].lines()[0].split(" ", 1)[1]
    longer = evoblocks.verify(edited(f"{first} U U'"))
    assert longer.passed
    assert longer["mean_turns"] > evoblocks.verify(PROGRAMS[2])["mean_turns"]


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("(x0 DF x1)(x0 RF x2) -> F", "f:1:1: expected the header"),
        ("world: cube 4", "f:1:8: expected the header"),
        ("world: cube 3\n(x0 DF x1)(x0 RF x2) -> F r", "f:2:27: 'r' would turn two layers"),
        ("world: cube 3\n(x0 DF x1)(x0 RL x2) -> F", "f:2:15: expected a variable"),
        ("world: cube 2\n(x0 DLF x1)(x0 URF x2) -> D", "f:2:27: expected an action"),
        ("world: cube 2\n(x0 DLF x1) -> U", "2 bracketed patterns"),
    ],
)
def test_a_mistake_in_a_file_is_placed(text, cause):
    with pytest.raises(InputError, match=cause):
        read_cube_program(text, "f")


def test_a_file_is_read_as_people_save_it():
    text = LEARNED[2].replace("'", "\u2019").replace("cube 2", "Cube 2x2x2").replace("->", "→")
    assert str(read_cube_program("\ufeff" + text.replace("\n", "\r\n"))) == str(PROGRAMS[2])


PIECES = "(x0 |(| x1)| x2)|)|DLF|URF|DF|y0|->|U|R'|F2|d|2|.5|-|\n|#|:| ".split("|")


@given(st.integers(0, 150), st.integers(0, 6), st.lists(st.sampled_from(PIECES), max_size=3))
def test_any_file_is_a_program_or_one_line_of_error(at, cut, pieces):
    text = "\n".join(LEARNED[2].splitlines()[:4])
    try:
        program = read_cube_program(text[:at] + "".join(pieces) + text[at + cut :])
    except InputError as error:
        assert len(str(error).splitlines()) == 1
    else:
        assert str(read_cube_program(str(program))) == str(program)
        assert program.describe() and program.overview()


@BOTH
def test_the_exported_module_solves_a_cube_by_itself(side):
    program, module = PROGRAMS[side], {}
    exec(program.as_python(), module)
    scramble = random.Random(side).choices(
        [turn for turn in ALL_TURNS if side == 3 or turn[0] in "URF"], k=40
    )
    cube, made = module["turned"](module["HOMES"], scramble), []
    while turns := module["policy"]([module["HOMES"], cube]):
        assert turns == program([module["HOMES"], cube])
        cube, made = module["turned"](cube, turns), made + turns
    assert cube == module["HOMES"] and made == program.solve_scramble(" ".join(scramble))


def test_rules_are_explained_by_their_cubies():
    program = read_cube_program(
        "world: cube 3\n(x0 DB x1)(x0 UB x2) -> L B2\n(x0 DL x1)(x0 UL x2) -> L2"
    )
    assert program.describe().splitlines()[3:] == [
        "Cubie 1 of 20 is the edge DL.",
        "    1. From UL it goes home by L2",
        "",
        "Cubie 2 of 20 is the edge DB, once the cubies up to DL are home.",
        "    2. From UB it goes home, and displaces DL, by L B2",
    ]
    assert len(PROGRAMS[3].overview().splitlines()) == 19


def test_a_replay_ends_on_a_solved_cube_and_can_be_saved(tmp_path):
    story = evoblocks.replay(PROGRAMS[2], start="R D2")
    turns = PROGRAMS[2].solve_scramble("R D2")
    assert story.solved and story.ending.startswith(f"Solved in {len(turns)} turn")
    assert len(set(story.scene(story.frames[-1]).split("\n")[0].split())) == 1
    save_animation(story, tmp_path / "cube.gif")
    with Image.open(tmp_path / "cube.gif") as picture:
        assert picture.n_frames == len(story.frames) > 1
    seeded = [evoblocks.replay(PROGRAMS[2], seed=seed).frames[0].text for seed in (1, 1, 2)]
    assert seeded[0] == seeded[1] != seeded[2]
    with pytest.raises(InputError, match="scramble"):
        evoblocks.replay(PROGRAMS[2], blocks=3)


def test_a_story_of_values_is_drawn_and_one_of_nothing_is_refused(tmp_path):
    frames = [Frame([["0"], ["left"]], 0), Frame([["1"], ["right"]], 0)]
    story = Story(frames, ["otherwise -> down"], ["row", "side"], "", "Failed.", False)
    assert story.shows_values
    save_animation(story, tmp_path / "values.gif")
    with Image.open(tmp_path / "values.gif") as picture:
        assert picture.n_frames == 2
    assert repr(story._replace(frames=[])) == "Failed."
    with pytest.raises(InputError, match="nothing to draw"):
        save_animation(story._replace(frames=[]), tmp_path / "nothing.gif")
