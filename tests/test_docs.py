"""The manual's commands and code run, and its links lead somewhere."""

import inspect
import os
import pydoc
import re
import subprocess
import sys
from pathlib import Path

import pytest

import evoblocks
from tests.support import ROOT, python

PAGES = [ROOT / "README.md", ROOT / "CONTRIBUTING.md", *sorted((ROOT / "docs").glob("*.md"))]


def blocks(page, language):
    found = re.findall(rf"(?ms)^```{language}\n(.*?)^```", (ROOT / page).read_text())
    assert found
    return "\n".join(found)


@pytest.mark.parametrize("page", ["README.md", "docs/tutorial.md"])
def test_the_commands_run(tmp_path, page):
    (tmp_path / "examples").symlink_to(ROOT / "examples")
    (tmp_path / "runs").mkdir()
    for run in (ROOT / "runs").glob("reference-*"):
        (tmp_path / "runs" / run.name).symlink_to(run)
    # A reader's run draws its seed; a test's must not.
    script = re.sub(
        r"(?m)^(python -m evoblocks\.(?:(?!--seed|--resume|#).)*)(#.*)?$",
        r"\1 --seed 1",
        blocks(page, "sh"),
    )
    environment = os.environ | {"PATH": f"{Path(sys.executable).parent}:{os.environ['PATH']}"}
    result = subprocess.run(
        ["bash", "-ec", script], cwd=tmp_path, env=environment, capture_output=True, text=True
    )
    assert result.returncode == 0, result.stderr
    assert "Reached the goal" in result.stdout


@pytest.mark.parametrize(
    "page", ["docs/tutorial.md", "docs/api.md", "docs/architecture.md", "docs/control.md"]
)
def test_the_code_runs(tmp_path, page):
    result = python("-c", blocks(page, "python"), cwd=tmp_path)
    assert result.returncode == 0, result.stderr


def test_every_public_name_is_documented():
    text = (ROOT / "docs/api.md").read_text()
    # As code, and at the start of it: "top" and "below" are English words too.
    assert [name for name in evoblocks.__all__ if not re.search(rf"`{name}[`(]", text)] == []


@pytest.mark.parametrize("name", evoblocks.__all__)
def test_every_public_name_has_a_docstring_that_names_its_arguments(name):
    public = getattr(evoblocks, name)
    if isinstance(public, int):
        return
    assert public.__doc__
    function = vars(public).get("__init__") if inspect.isclass(public) else inspect.unwrap(public)
    if inspect.isfunction(function) and function.__module__.startswith("evoblocks"):
        arguments = inspect.signature(function).parameters.keys() - {"self"}
        assert [each for each in arguments if each.lstrip("_") not in public.__doc__] == []


def test_help_on_an_experiment_lists_its_settings():
    for public in evoblocks.hayek4, evoblocks.hayek4(), evoblocks.Economy, evoblocks.PostEconomy:
        assert "epsilon=" in pydoc.render_doc(public)
    assert "blocks=4: number of blocks" in pydoc.render_doc(evoblocks.teleo_reactive())


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    for path, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text()):
        target = page.parent / path if path else page
        assert target.exists()
        if anchor:
            titles = re.findall(r"(?m)^#+ (.*)", target.read_text().lower())
            assert anchor in [re.sub(r"[^\w -]", "", title).replace(" ", "-") for title in titles]
