"""The cube, its notation, and the small kernels, against plain models."""

import collections
import itertools
import math

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from evoblocks import InputError
from evoblocks.core.chance import stream
from evoblocks.post.cube import geometry, motion
from evoblocks.post.cube.drawing import PAINTS, cube_text, cube_tiles
from evoblocks.post.cube.geometry import PLACES, TURNS, cubie_names, effect_of, puzzle_of
from evoblocks.post.cube.scramble import cube_after, looks_solved, names_of_turns, read_scramble
from evoblocks.post.cube.sequences import DRAFT, add_turns, inverse
from evoblocks.post.cube.settings import LEFT_SIDES, CubeSettings
from evoblocks.post.cube.variation import OPERATORS, vary
from tests.post.cube.stickers import SCRAMBLES, is_solved, place_of, solved_cube, turned

LARGE = puzzle_of(3)


def numbers(turns):
    return np.array([TURNS.index(turn) for turn in turns], np.uint8)


def turns_of(draft):
    return draft["turns"][: draft["length"]].tolist()


@settings(max_examples=40)
@given(SCRAMBLES)
def test_turns_move_the_cubies_as_they_move_stickers_in_space(scramble):
    stickers, effect = turned(solved_cube(3), scramble), effect_of(numbers(scramble))
    wanted = [place_of(stickers, cubie) for cubie in cubie_names(LARGE)]
    assert [PLACES[place] for place in cube_after(LARGE, effect)] == wanted
    assert looks_solved(3, effect) == is_solved(stickers)
    draft, cube = np.zeros(1, DRAFT)[0], LARGE.homes.copy()
    draft["length"], draft["turns"][: len(scramble)] = len(scramble), numbers(scramble)
    motion.make_turns(LARGE, draft, cube)
    assert [PLACES[place] for place in cube] == wanted
    away = [n for n, cubie in enumerate(cubie_names(LARGE)) if wanted[n] != cubie]
    assert motion.count_home(LARGE, cube) == min(away, default=20)


def test_known_facts_about_turns():
    assert PLACES[effect_of(numbers("R"))[PLACES.index("FR")]] == "UR"
    assert [n for n in range(1, 106) if looks_solved(3, effect_of(numbers("RU" * n)))] == [105]
    whole_rotation = effect_of(numbers(["R", "L'"]))
    assert looks_solved(2, whole_rotation) and not looks_solved(3, whole_rotation)


@pytest.mark.parametrize(("side", "cubes"), [(2, 3_674_160), (3, 43_252_003_274_489_856_000)])
def test_the_cases_account_for_every_cube(side, cubes):
    puzzle, sized = puzzle_of(side), CubeSettings(cube=side)
    assert math.prod(count + 1 for count in puzzle.case_counts.tolist()) == cubes
    assert (puzzle.case_counts.sum(), len(puzzle.homes)) == (LEFT_SIDES[side], sized.max_centre)


def test_a_symmetry_of_the_turns_is_the_same_symmetry_of_the_places():
    assert (len(LARGE.images), len(puzzle_of(2).images)) == (48, 6)
    assert LARGE.images[0].tolist() == list(range(18))
    for symmetry, turn in itertools.product(geometry.SYMMETRIES, range(18)):
        places = np.array(symmetry.places)
        assert (geometry.TURNED[symmetry.turns[turn]][places] == places[LARGE.turned[turn]]).all()


def parity(values):
    return sum(a > b for a, b in itertools.combinations(values, 2)) % 2


@pytest.mark.parametrize("side", [2, 3])
def test_drawn_cubes_are_real_and_evenly_spread(side):
    puzzle, rng, seen = puzzle_of(side), stream(1), collections.Counter()
    cube, spare = puzzle.homes.copy(), np.zeros(motion.POSITIONS, np.uint8)
    for _ in range(2400):
        motion.draw_cube(puzzle, cube, spare, rng)
        corners, edges = cube[puzzle.homes < 24].tolist(), cube[puzzle.homes >= 24].tolist()
        assert sorted(place // 3 for place in corners) == list(range(8 - len(corners), 8))
        assert sorted(place // 2 for place in edges) == list(range(12, 12 + len(edges)))
        assert sum(corners) % 3 == sum(edges) % 2 == 0
        assert side == 2 or parity(corners) == parity(edges)
        seen.update(enumerate(cube.tolist()))
    assert len(seen) == len(cube) * (24 if side == 3 else 21)
    assert min(seen.values()) > 60 and max(seen.values()) < 160


@given(SCRAMBLES, st.integers(0, 47), st.booleans())
def test_merged_turns_do_the_same_and_cannot_merge_further(scramble, symmetry, inverted):
    draft, images = np.zeros(1, DRAFT)[0], LARGE.images[symmetry]
    add_turns(draft, numbers(scramble), images, inverted)
    plain = effect_of(images[numbers(scramble)])
    assert (effect_of(turns_of(draft)) == (np.argsort(plain) if inverted else plain)).all()
    for _, same_axis in itertools.groupby(turns_of(draft), lambda turn: turn // 3 % 3):
        faces = [turn // 3 for turn in same_axis]
        assert len(faces) == len(set(faces))


@settings(max_examples=10)
@given(st.integers(0, 10**6), st.booleans(), st.booleans())
def test_the_operators_make_what_the_switches_allow(seed, inverses, symmetries):
    first, second = numbers("R U F D L B R2 U".split()), numbers("F2 R' D2 B L' U2 F".split())
    allowed, draft, rng = (
        np.array([(inverses, symmetries)], OPERATORS),
        np.zeros(1, DRAFT),
        stream(seed),
    )
    made = set()
    for _ in range(2000):
        vary(LARGE, allowed[0], first, second, draft[0], rng)
        made.add(tuple(turns_of(draft[0])))
    assert (*first, *second) in made
    assert any((*first[:n], *first[n + 1 :]) in made for n in range(1, 6))
    assert (tuple(inverse(turn) for turn in first[::-1].tolist()) in made) == inverses
    assert ((*first[3:], *first[:3]) in made) == inverses
    joined_images = {(*image[first], *image[second]) for image in LARGE.images[1:]}
    assert bool(joined_images & made) == symmetries


@pytest.mark.parametrize(
    "text",
    [
        "R U2 F'",
        "  R\tU2   F'\n",
        "R,U2, F'",
        "RU2F'",
        "R U2 F\u2019",
        "R\u00a0U2' F\u2032",
        "(R U2) F`",
    ],
)
def test_a_scramble_is_read_as_people_write_it(text):
    assert names_of_turns(read_scramble(text)) == ["R", "U2", "F'"]


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("R u", "'u' at character 3 of the scramble would turn two layers"),
        ("Rw U", "more than one face"),
        ("M2", "more than one face"),
        ("x R", "more than one face"),
        ("R3", "not a turn"),
        ("R''", "not a turn"),
        ("R 2", "not a turn"),
        ("(R U)2", "not a turn"),
        ("[R, U]", "not a turn"),
        ("R" * 100_001, "over the limit"),
    ],
    ids=lambda each: each[:8],
)
def test_a_bad_scramble_is_refused(text, cause):
    with pytest.raises(InputError, match=cause):
        read_scramble(text)


@given(st.text("URFDLBuwx2'3 ,(\n\u2019") | st.text())
def test_any_text_is_a_scramble_or_one_line_of_error(text):
    try:
        turns = read_scramble(text)
    except InputError as error:
        assert len(str(error).splitlines()) == 1
    else:
        assert [TURNS[turn][0] for turn in turns] == [each for each in text if each.isalpha()]


def test_the_pictures_show_a_turn_of_the_right_face():
    effect = effect_of(numbers("R"))
    assert cube_text(2, effect).splitlines() == [
        "      W G",
        "      W G",
        "O O   G Y   R R   W B",
        "O O   G Y   R R   W B",
        "      Y B",
        "      Y B",
    ]
    painted = collections.Counter(tile.colour for tile in cube_tiles(3, effect))
    assert painted == dict.fromkeys(PAINTS.values(), 9)
