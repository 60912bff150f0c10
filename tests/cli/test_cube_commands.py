"""The cube, from the command line."""

import json

import pytest

import evoblocks

SCRAMBLE = "R U2 F' L D B2"


def test_learn_check_solve_and_draw(cli):
    assert cli("hayek", "--cube", 2, "--seed", 1, "--name", "a", "--max-instances", 1)[0] == 1
    assert cli("hayek", "--resume", "a", "--max-instances", 10**9)[0] == 0
    assert json.loads(cli("verify", "runs/a", "--json")[1])["mean_turns"] > 10
    status, turns, _ = cli("solve", "runs/a", "--scramble", SCRAMBLE)
    program = evoblocks.load_program("runs/a")
    assert (status, turns) == (0, " ".join(evoblocks.solve(program, scramble=SCRAMBLE)) + "\n")
    assert cli("solve", "runs/a", "--scramble", f"{SCRAMBLE} {turns}")[1] == "\n"
    assert cli("replay", "runs/a", "--scramble", "R", "--save", "a.gif")[0] == 0
    assert cli("show", "runs/a")[0] == cli("plot", "a")[0] == 0
    status, _, errors = cli("solve", "runs/a", "--scramble", "R Q")
    assert (status, errors.count("\n")) == (2, 1)
    assert cli("solve", "runs/a")[0] == cli("hayek", "--cube", 2, "--colours", 4)[0] == 2


def test_only_the_cube_takes_a_scramble():
    for tool in evoblocks.solve, evoblocks.replay:
        with pytest.raises(evoblocks.InputError, match="Rubik's cube"):
            tool(evoblocks.read_tr("null"), scramble="R")
