"""Help shows one job at a time, with its true defaults."""

import re

import evoblocks
from evoblocks.cli import learn


def help_of(capsys, *words, command="tr_gp"):
    assert learn.main(command, [*words, "--help"]) == 0
    return capsys.readouterr().out


def test_the_overview_fits_one_screen_and_names_the_jobs(capsys, monkeypatch):
    monkeypatch.setenv("COLUMNS", "80")
    text = help_of(capsys)
    assert len(text.splitlines()) <= 24
    assert all(flag in text for flag in ("--blocks", "--gym", "--world", "--domain"))


def test_a_job_shows_its_own_flags_and_defaults(capsys):
    text = " ".join(help_of(capsys, "--gym", "CartPole-v1").split())
    population = evoblocks.teleo_reactive(gym="CartPole-v1").settings.population
    assert re.search(rf"--population \w+ [^(]*\(default: {population}\)", text)
    assert "--maximise" in text and "--blocks" not in text and "--train" not in text
    assert "--train" in help_of(capsys, "--domain", "d.pddl")
