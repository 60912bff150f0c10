"""Rules load as they are printed, and a search that starts from them never ends worse."""

import contextlib
import re

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from evoblocks import InputError, evolve, load_program, read_tr, teleo_reactive, verify
from evoblocks.blocks.relational.language import rule_variation
from evoblocks.blocks.relational.program import RelationalProgram
from evoblocks.blocks.table import all_states, single_tower
from evoblocks.blocks.teleo import language
from evoblocks.blocks.teleo.program import TeleoProgram
from evoblocks.blocks.teleo.words import without_clear
from evoblocks.core.chance import stream
from evoblocks.rules.subtree import SubtreeVariation
from tests.support import GREEDY, LISTING_2, PAPERS_POST, PROGRAMS

SOLVER = """\
  1. On(1, 0) and On(2, 1) and On(3, 2) -> noAction
  2. On(0, table) and On(2, 1) and nothing is on 3 and not On(1, table) -> Move(3, 2)
  3. nothing is on 3 and not On(3, table) -> Move(3, table)
  4. nothing is on 2 and not On(2, table) -> Move(2, table)
  5. On(0, table) and On(1, 0) -> Move(2, 1)
  6. nothing is on 1 and not On(1, table) -> Move(1, table)
  7. On(0, table) -> Move(1, 0)
  8. T -> Move(0, table)
"""
PARTIAL = SOLVER.replace("  8. T -> Move(0, table)\n", "")
SEARCHES = {
    "shortening": {"generations": 2},
    "stacking": {"generations": 2, "shorten": 0},
    "optimal": {"generations": 2, "optimal": True},
    "subtrees": {"generations": 2, "preset": "paper", "semantics": "tr", "population": 50},
    "growth": {"generations": 2, "regression": True},
    "learned bids": {"max_instances": 1, "selection": "auction"},
    "fixed bids": {"max_instances": 1, "selection": "auction", "bids": "fixed"},
}


def solved(program):
    return verify(program)["exhaustive"]["solved"]


@given(st.integers(0, 2**32), st.booleans(), st.booleans())
@settings(max_examples=60)
def test_printed_rules_do_what_their_program_does(seed, clear, any_tree):
    variation = language.rule_variation(4, clear, 0.0, 400)
    if any_tree:
        variation = SubtreeVariation(language.grammar(4, clear).tables, 0.9, 0.1, 17, 400)
    program = TeleoProgram(variation.initial(1, stream(seed)).codes, single_tower(4))
    read, states = read_tr(program.describe(), blocks=4), all_states(4)
    spelled = program.with_codes(without_clear(program.codes, 4))
    assert "Clear" not in str(spelled)
    for same in (read, spelled):
        assert np.array_equal(same.tick()(states), program.tick()(states))


@given(st.integers(0, 2**32))
@settings(max_examples=30)
def test_printed_relational_rules_are_their_program(seed):
    program = RelationalProgram(rule_variation(0.0, 160).initial(1, stream(seed)).codes)
    assert str(read_tr(program.describe())) == str(program)


@given(st.lists(st.sampled_from(re.findall(r"\w+|\W", SOLVER + "or ( X → -1 Clear")), max_size=25))
def test_any_text_is_read_or_refused(words):
    with contextlib.suppress(InputError):
        read_tr("1. T -> Move(1, 0)\n" + "".join(words))


@pytest.mark.parametrize("name", ["a.tr", "a.txt", "a"])
@pytest.mark.parametrize(
    "retype",
    [
        str.upper,
        lambda text: "\ufeff" + text.replace("\n", "\r\n\r\n").replace("->", "→"),
        lambda text: re.sub(r"\d\. ", "", text).replace(" and ", "\n    and "),
        lambda text: text.replace(". ", ") ").replace("table", "-1").replace("T ", "otherwise "),
    ],
)
def test_pasted_rules_load_from_a_file_of_any_name(tmp_path, name, retype):
    (tmp_path / name).write_bytes(retype(SOLVER).encode())
    assert load_program(tmp_path / name).describe() == SOLVER.rstrip()


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("1. T -> Move(1, 0)\n2. Onn(1, 0) -> noAction", "f:2:4: unknown condition 'Onn'"),
        ("1. T -> Move(1, 0)\n2. T noAction", "f:2:6: expected 'and', 'or' or '->'"),
        ("2. T -> Move(1, 0)\n1. T -> noAction", "f:2:1: rule 1 stands below rule 2"),
        ("1. T -> Move(1, 0)\n2. T -> Move(1)", "f:2:15: expected argument 2 of Move"),
        ("1. On(X, 1) -> Move(X, table)", "f:1:10: unknown variable '1'"),
        ("1. speed < 2 -> left", "these are not rules for blocks"),
        ("(" * 999 + "T -> noAction", "200 levels of nesting"),
    ],
    ids=range(7),
)
def test_a_broken_rule_gets_its_place_and_cause(text, message):
    with pytest.raises(InputError, match=re.escape(message)):
        read_tr(text, "f")


def test_rules_for_an_unusual_task_are_printed_with_it_and_missed_without_it():
    program = load_program(LISTING_2)
    assert verify(read_tr(program.describe())).passed
    assert "`semantics: paper`" in str(verify(read_tr("\n".join(program.lines()))))


def test_the_tools_take_pasted_rules(cli, tmp_path):
    (tmp_path / "fixed.txt").write_text(SOLVER)
    (tmp_path / "any.txt").write_text(read_tr(GREEDY).describe())
    assert cli("verify", "fixed.txt")[0] == cli("replay", "fixed.txt")[0] == 0
    assert cli("show", "any.txt")[0] == cli("solve", "any.txt", PROGRAMS / "sussman.pddl")[0] == 0


@pytest.mark.parametrize("search", SEARCHES)
def test_no_search_ends_worse_than_its_start(search):
    for text in (PARTIAL, SOLVER):
        start = read_tr(text)
        experiment = teleo_reactive(start_from=start, **SEARCHES[search])
        saved = []
        run = evolve(
            experiment, quiet=True, workers=1, watch=lambda r, s=saved: s.append(r.program)
        )
        assert min(map(solved, [*saved, run.program])) >= solved(start) > 0
    assert len(run.program) <= len(start) or run.summary["verification"]["improved_on_start"]
    assert run.solved or search in ("optimal", "growth")


def test_a_start_is_mended_sooner_than_a_program_is_found():
    run = evolve(teleo_reactive(start_from=read_tr(PARTIAL), shorten=0, generations=10), quiet=True)
    assert run.solved
    assert not evolve(teleo_reactive(shorten=0, generations=10), quiet=True).solved


def test_growth_keeps_the_rules_that_are_sound():
    grown = evolve(teleo_reactive(blocks=3, regression=True), quiet=True).program
    again = evolve(teleo_reactive(start_from=grown, regression=True), quiet=True)
    assert again.solved
    assert again.state.number == 1


def test_a_relational_start_is_the_program_to_beat():
    start = read_tr(read_tr(GREEDY).describe())
    run = evolve(teleo_reactive(start_from=start, generations=2, population=20), quiet=True)
    assert solved(run.program) >= solved(start)


def test_a_run_has_the_task_of_its_start_unless_it_is_given_another(cli, tmp_path):
    start = read_tr("goal: 0 | 2 1\nmove: unpile\n1. Clear(1) -> Move(1, 2)")
    task = teleo_reactive(start_from=start).settings
    assert (task.blocks, task.goal, task.unpile, task.vocabulary) == (3, "0 | 2 1", True, "clear")
    task = teleo_reactive(start_from=start, blocks=5, vocabulary="on").settings
    assert (task.blocks, task.goal, task.vocabulary) == (5, "", "on")
    (tmp_path / "start.txt").write_text(PARTIAL)
    cli("tr_gp", "--start-from", "start.txt", "--generations", 1, "--seed", 1, "--name", "a")
    (tmp_path / "start.txt").unlink()
    assert cli("tr_gp", "--resume", "runs/a", "--generations", 1000)[0] == 0


@pytest.mark.parametrize(
    ("values", "message"),
    [
        ({"start_from": read_tr(SOLVER), "blocks": 3}, "is for 4 blocks, and this run for only 3"),
        ({"start_from": read_tr(SOLVER), "vocabulary": "relational"}, "names its blocks"),
        ({"start_from": read_tr(SOLVER), "max_nodes": 64}, "max_nodes is 64"),
        ({"start_from": read_tr(GREEDY), "vocabulary": "on"}, "is a relational program"),
        ({"start_from": PAPERS_POST}, "is not a program for blocks"),
    ],
    ids=range(5),
)
def test_a_start_that_does_not_fit_is_refused(values, message):
    with pytest.raises(InputError, match=message):
        teleo_reactive(**values)
