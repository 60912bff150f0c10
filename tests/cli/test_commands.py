import csv
import json
import re
from pathlib import Path

import pytest
from PIL import Image

from tests.support import GREEDY, LISTING_2, PAPERS_POST, PROGRAMS, outcome_of, python


def test_a_run_leaves_its_files_and_its_drawn_seed_repeats_it(cli):
    status, output, _ = cli("tr_gp", "--name", "$a^{")
    folder = Path("runs/$a^{")
    assert status == 0
    assert "Solves 73 of 73 states" in output
    assert {p.name for p in folder.glob("[!.]*")} == {
        "config.json",
        "log.csv",
        "best.tr",
        "summary.json",
        "checkpoint.npz",
    }
    assert json.loads((folder / "summary.json").read_text())["format"] == 1
    cli("tr_gp", "--name", "b", "--seed", re.search(r"seed (\d+)", output)[1])
    assert outcome_of(folder) == outcome_of("runs/b")
    Path("plots/b/fitness.png").unlink()
    assert cli("plot", "b")[0] == 0
    assert Image.open("plots/b/fitness.png").size[0] > 800
    assert "exists already" in cli("tr_gp", "--name", "b")[2]


@pytest.mark.parametrize(
    ("command", "cause"),
    [
        ("tr_gp --blocks 0", "blocks must be from 1 to 64"),
        ("tr_gp --blocks four", "invalid int value"),
        ("tr_gp --goal 0,2", "must name each block"),
        ("tr_gp --out a-file/x", "cannot make"),
        ("tr_gp --name ../x", "cannot be the name"),
        ("tr_gp --workers 0", "workers must be"),
        ("tr_gp --config a-file", "unknown parameter 'blcks'; the nearest is 'blocks'"),
        ("tr_gp --resume nothing", "is not a run"),
        ("tr_gp --parent-share 0.25", "parent_share would do nothing here: it is for selection"),
        ("tr_gp --vocabulary relational --blocks 5", "blocks would do nothing"),
        ("hayek --selection hillclimb --early", "early would do nothing"),
        ("hayek --target-actions 4", "it is for efficient"),
        (f"show {PAPERS_POST} --blocks 3", "--blocks would do nothing"),
        (f"replay {LISTING_2} --step --delay 0", "--delay would do nothing"),
        ("hayek --colours 1", "colours must be from 2"),
        ("hayek --hosts nothing", "No such file"),
        ("show nothing.tr", "No such file"),
        ("verify a-file", "a-file:1:1"),
        (f"verify {PAPERS_POST} --up-to 40", "up-to must be from 1 to"),
        (f"verify {LISTING_2} --disturb 0.1", "needs tr semantics"),
        (f"solve {PAPERS_POST} {PROGRAMS}/sussman.pddl", "takes a T-R program"),
        (f"replay {PAPERS_POST} --start (ab)(a)()()", "the same blocks"),
        ("study a-file", "unknown key 'blcks'"),
    ],
    ids=lambda value: value.split("/")[0],
)
def test_bad_input_gets_one_line_before_any_work(cli, command, cause):
    Path("a-file").write_text("blcks = 4")
    status, output, error = cli(*command.split())
    assert (status, output, error.count("\n")) == (2, "", 1)
    assert cause in error
    assert [path.name for path in Path().iterdir()] == ["a-file"]


def test_verify_as_json_with_its_exit_status(cli):
    status, output, _ = cli("verify", PAPERS_POST, "--up-to", 3, "--json")
    counts = json.loads(output)["exhaustive"]
    assert (status, counts["solved"], counts["total"]) == (1, 900, 1029)
    assert cli("verify", LISTING_2)[0] == 0
    assert cli("verify", LISTING_2, "--semantics", "tr")[0] == 1


def test_show_in_each_form(cli):
    assert "  1. T -> Move(3, table)" in cli("show", LISTING_2)[1]
    Path("simple.tr").write_text(cli("show", LISTING_2, "--as", "sexpr")[1])
    assert cli("verify", "simple.tr")[0] == 0
    assert cli("show", LISTING_2, "--raw", "--as", "tree")[1].count("If\n") == 22
    cli("show", LISTING_2, "--save", "tree.png")
    assert Image.open("tree.png").size[1] > 300
    assert "when the next block needed is in stack 3" in cli("show", PAPERS_POST)[1]


def test_solve_prints_only_the_plan_and_replay_takes_the_same_problem(cli):
    Path("greedy.tr").write_text(GREEDY)
    status, output, error = cli("solve", "greedy.tr", PROGRAMS / "sussman.pddl")
    assert (status, error) == (0, "")
    assert (
        output
        == "(unstack c a)\n(put-down c)\n(pick-up b)\n(stack b c)\n(pick-up a)\n(stack a b)\n"
        "; cost = 6 (unit cost)\n"
    )
    Path("odd.pddl").write_text(re.sub(r"\bc\b", "$^{$", (PROGRAMS / "sussman.pddl").read_text()))
    assert (
        cli(
            "replay",
            "greedy.tr",
            "odd.pddl",
            "--domain",
            PROGRAMS / "domain.pddl",
            "--save",
            "a.gif",
        )[0]
        == 0
    )
    assert Image.open("a.gif").n_frames == 4


def test_replay_shows_blocks_rules_and_bids(cli):
    status, output, _ = cli("replay", PAPERS_POST, "--start", "(ab)(a)(b)()")
    assert status == 0
    assert "rule 1: 35.800 (x0y0)(x0)(x1y0)(x2) -> g2d1*" in output
    assert "[a]" in output
    assert "reaches the goal" in cli("replay", LISTING_2, "--start", "3 2 1 0")[1]
    assert cli("replay", LISTING_2, "--semantics", "tr")[0] == 1


def test_a_study_reports_failures_and_resumes(cli):
    study = 'Command = "tr_gp"\nseeds = [1, 2]\n[common]\nblocks = 3\n'
    study += "[settings.long]\n[settings.short]\ngenerations = {}"
    Path("s.toml").write_text(study.format(1))
    status, output, _ = cli("study", "s.toml", "--workers", 1, "--quiet")
    assert status == 0
    assert "| long | 2/2 | 34% to 100% |" in output
    assert "| short | 0/2 | 0% to 66% | not reached |" in output
    assert {path.name for path in Path("plots/s").iterdir()} == {
        f"{name}.{kind}" for name in ("success", "curves") for kind in ("png", "pdf", "svg")
    }
    finished = Path("runs/s/runs/long-1/checkpoint.npz").stat().st_mtime_ns
    Path("s.toml").write_text(study.format(10_000))
    cli("study", "s.toml", "--workers", 1, "--quiet")
    assert Path("runs/s/runs/long-1/checkpoint.npz").stat().st_mtime_ns == finished
    efforts = [
        row["effort"] for row in csv.DictReader(Path("runs/s/runs.csv").read_text().splitlines())
    ]
    assert efforts[:2] == efforts[2:]


@pytest.mark.parametrize("module", ["evoblocks", "evoblocks.tr_gp", "evoblocks.hayek"])
def test_help_loads_nothing_heavy(module):
    result = python("-X", "importtime", "-m", module, "--help")
    assert "usage:" in result.stdout
    assert not re.search(r"\b(numba|numpy|matplotlib|deap)\b", result.stderr)


def test_the_advice_names_the_budget_that_was_spent(cli):
    status, output, _ = cli("tr_gp", "--blocks", 6, "--generations", 2, "--name", "a", "--seed", 1)
    assert status == 1
    assert output.endswith("--resume runs/a --generations 4\n")
    Path("runs/a/best.png").touch()
    assert cli("show", "runs/a")[0] == 0
