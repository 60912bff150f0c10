import re

from hypothesis import given, settings
from hypothesis import strategies as st

from evoblocks import read_tr
from evoblocks.blocks.table import all_states

BLOCK = st.integers(-1, 2)
ATOM = st.builds("(On {} {})".format, BLOCK, BLOCK) | st.builds("(Clear {})".format, BLOCK)
LITERAL = ATOM | ATOM.map("(Not {})".format) | st.builds("(Not (On {} 1))".format, BLOCK)


def condition(literals, blocks):
    joined = "".join(f"(And {each} " for each in literals[:-1]) + literals[-1]
    return read_tr(f"blocks: {blocks}\n(If {joined}{')' * len(literals[1:])} noAction null)")


def true_in(words, state):
    blocks = [int(n) for n in re.findall(r"-?\d", words.replace("table", "-1"))]
    if len(blocks) == 2:
        holds = blocks[0] >= 0 and state[blocks[0]] == blocks[1]
    else:
        holds = blocks[0] < 0 or blocks[0] not in state
    return holds != ("not " in words.lower())


@settings(max_examples=300)
@given(st.lists(LITERAL, min_size=1, max_size=5))
def test_the_words_are_true_in_the_same_states_as_the_literals(literals):
    said = condition(literals, 3).lines()[0].removesuffix(" -> noAction").split(" and ")
    for state in all_states(3).tolist():
        wanted = all(true_in(literal, state) for literal in literals)
        assert all(true_in(words, state) for words in said) == wanted


def test_literals_read_from_the_table_up():
    literals = ["(Not (On 3 -1))", "(On 2 0)", "(Not (On 3 2))", "(On 0 1)", "(On 1 -1)"]
    assert condition(literals, 4).lines() == [
        "On(1, table) and On(0, 1) and On(2, 0) and nothing is on 2 and not On(3, table)"
        " -> noAction"
    ]
