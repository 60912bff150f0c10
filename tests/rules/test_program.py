"""Every kind of program keeps the one protocol."""

import json
import pickle

import numpy as np
import pytest

import evoblocks
from tests.support import GREEDY, LISTING_2, MENDED_POST

TEXTS = {
    "fixed": lambda: evoblocks.load_program(LISTING_2),
    "relational": lambda: evoblocks.read_tr(GREEDY),
    "post": lambda: evoblocks.read_post(MENDED_POST),
}


@pytest.mark.parametrize("kind", TEXTS)
def test_a_subset_of_the_rules_is_a_program_that_loads_again(kind, tmp_path):
    program = TEXTS[kind]()
    part = program.only(np.arange(len(program)) % 2 == 1)
    assert part.lines() == program.lines()[1::2]
    (path := tmp_path / f"part{part.SUFFIX}").write_text(str(part))
    assert evoblocks.load_program(path).lines() == pickle.loads(pickle.dumps(part)).lines()  # noqa: S301
    simpler = [each for site in program.sites() for each in program.simpler(site)]
    assert simpler
    assert all(len(each.tree) < len(program.tree) for each in simpler)


def test_a_program_is_called_on_an_observation():
    fixed = evoblocks.read_tr("blocks: 2\n(If (On 0 1) (Move 0 -1) (If T (Move 1 0) null))")
    assert [fixed(state) for state in ([1, -1], [-1, -1], [-1, 0])] == [
        [(0, 1, -1)],
        [(1, -1, 0)],
        [],
    ]
    assert TEXTS["relational"]()(([-1, -1], [1, -1])) == [(0, -1, 1)]
    assert TEXTS["post"]()(["", "ab", "", "ba", ""]) == ["g2", "d1"]
    for bad in [0, 0], [1, 0], [5, -1], [-1]:
        with pytest.raises(evoblocks.InputError, match="a state lists"):
            fixed(bad)


@pytest.mark.parametrize(
    ("kind", "evidence"),
    [
        ("fixed", {"exhaustive"}),
        ("relational", {"exhaustive", "sampled"}),
        ("post", {"exhaustive", "sampled", "proved"}),
    ],
)
def test_a_report_marks_its_evidence_prints_itself_and_is_json(kind, evidence):
    report = evoblocks.verify(TEXTS[kind]())
    assert {finding.evidence for finding in report.findings.values()} == evidence
    assert str(report).startswith("Solves ")
    assert json.loads(json.dumps(report))["passed"] is report.passed is True
