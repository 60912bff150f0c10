import re

import pytest

from evoblocks import InputError, load_program, read_tr
from evoblocks.runtime.figures.tree import tree_text
from tests.support import LISTING_2


@pytest.mark.parametrize(
    "retype",
    [
        str.upper,
        str.lower,
        lambda text: "\ufeff" + text.replace("\n", "\r\n\r\n"),
        lambda text: text.replace("(", " ( ").replace("-1", "\u22121"),
        lambda text: text.replace("\n", "  # a note\n"),
    ],
)
def test_a_retyped_program_is_the_same(tmp_path, retype):
    (tmp_path / "a.tr").write_bytes(retype(LISTING_2.read_text()).encode())
    assert str(load_program(tmp_path / "a.tr")) == str(load_program(LISTING_2))


def test_a_file_says_all_that_its_program_needs():
    text = (
        "blocks: 3\nsemantics: paper\ngoal: 0 | 2 1\nmove: unpile\n(If (Clear 1) (Move 1 2) null)"
    )
    assert str(read_tr(text)) == text


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("(If T\n (Mve 1 0) null)", "f:2:3: unknown action 'Mve'; the nearest is 'Move'"),
        ("(If T (Move 1 0) null", "f:1:22: expected ')' to close If, not the end of the file"),
        ("(If T (On 1 0) null)", "f:1:8: expected an action, not 'On'"),
        ("(If T (Move 1) null)", "f:1:14: expected a block, not ')'"),
        ("(If T noAction null))", "f:1:21: ')' comes after the end"),
        ("blocks: 2\n(If T (Move 2 0) null)", "f:2:13: unknown block '2'"),
        ("block: 2\nnull", "f:1:1: unknown header 'block'; the nearest is 'blocks'"),
        ("blocks: 0\nnull", "f:1:9: blocks must be from 1 to 64"),
        ("(If __import__('os') noAction null)", "f:1:5: unknown condition"),
        ("# nothing", "holds no program"),
        ("(If " + "(Not " * 999, "200 levels of nesting"),
        ("(If T noAction " * 40_000, "100,000 nodes"),
    ],
    ids=range(12),
)
def test_a_broken_program_gets_its_place_and_cause(text, message):
    with pytest.raises(InputError, match=re.escape(message)):
        read_tr(text, "f")


def test_rules_and_trees_as_text():
    program = read_tr("(If (And (Or F (On 1 -1)) (Not (And T T))) (Move 1 0) null)")
    assert program.lines() == ["(F or On(1, table)) and not (T and T) -> Move(1, 0)"]
    drawing = tree_text(read_tr("(If (Not (On 1 0)) (Move 1 0) null)").tree)
    assert drawing == "If\n|- Not\n|  `- On(1, 0)\n`- Move(1, 0)\nnull"
