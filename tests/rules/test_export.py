"""An exported module does what the interpreter does."""

import random

import numpy as np
from hypothesis import given, settings
from hypothesis import strategies as st

import evoblocks
from evoblocks.blocks.relational import language as relational
from evoblocks.blocks.relational.program import RelationalProgram
from evoblocks.blocks.table import random_states, single_tower
from evoblocks.blocks.teleo.language import grammar
from evoblocks.blocks.teleo.program import TeleoProgram
from evoblocks.core.chance import stream
from tests.support import GREEDY, LISTING_2, MENDED_POST, exported

SEEDS = st.integers(0, 10**6)


@settings(max_examples=60)
@given(SEEDS, st.sampled_from(["tr", "paper"]), st.booleans())
def test_a_program_for_fixed_blocks(seed, semantics, unpile):
    random.seed(seed)
    drawn = grammar(4).encode(evoblocks.generate(grammar(4).pset, 3, 6))
    codes = np.concatenate([drawn[:-1], evoblocks.load_program(LISTING_2).codes])
    program = TeleoProgram(codes, single_tower(4), semantics, unpile)
    policy = exported(program)
    for state in random_states(4, 8, np.random.default_rng(seed)).tolist():
        assert policy(state) == program(state)


@settings(max_examples=60)
@given(SEEDS, st.integers(1, 6))
def test_a_relational_program(seed, blocks):
    first = relational.rule_variation(0, 200).initial(1, stream(seed)).codes
    program = RelationalProgram(np.concatenate([first[:-1], evoblocks.read_tr(GREEDY).codes]))
    policy = exported(program)
    for problem in random_states(blocks, 12, np.random.default_rng(seed)).reshape(6, 2, -1):
        assert policy(problem.tolist()) == program(problem.tolist())


def test_a_post_program():
    program, rng, answers = evoblocks.read_post(MENDED_POST), random.Random(0), set()
    policy = exported(program)
    for _ in range(600):
        fields = ["".join(rng.choices("ab", k=rng.randint(0, most))) for most in (1, 3, 3, 3, 3)]
        assert policy(fields) == program(fields)
        answers.add(tuple(policy(fields)))
    assert len(answers) > 3
