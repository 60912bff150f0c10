"""Genetic programming and coevolution, in users' own languages and on their own errors."""

import contextlib
import operator

import numpy as np
import pytest
from deap import gp
from hypothesis import given, settings
from hypothesis import strategies as st

import evoblocks
from evoblocks import BlocksTable, Coevolution, GeneticProgramming, InputError, RuleLanguage, evolve
from evoblocks.core.chance import stream
from evoblocks.rules.packed import pack, validate_genomes
from evoblocks.rules.subtree import SubtreeVariation
from tests.support import outcome_of, pickled

NUMBERS = np.arange(12)
TESTS = {"even": NUMBERS % 2 == 0, "Multiple(3)": NUMBERS % 3 == 0, "big": NUMBERS > 7}
WANTED = np.where(TESTS["even"] & ~TESTS["big"], 0, np.where(TESTS["Multiple(3)"], 1, 2))


def rules(**options):
    return RuleLanguage(TESTS, ["left", "Go(1, -1)", "right"], **options)


def in_rules(**settings):
    return GeneticProgramming(rules(), lambda p: p.choices != WANTED, population=30, **settings)


def arithmetic():
    pset = gp.PrimitiveSet("arithmetic", 1)
    pset.renameArguments(ARG0="x")
    pset.addPrimitive(operator.add, 2)
    pset.addPrimitive(operator.mul, 2)
    pset.addTerminal(1)
    return pset


def in_trees(**settings):
    def errors(program):
        return [min(abs(program(x) - x**3 - x - 1), 100) for x in range(-3, 4)]

    language = evoblocks.TreeLanguage(arithmetic())
    return GeneticProgramming(language, errors, population=60, **settings)


def partners(**settings):
    """Between them, two programs must name each number's remainder after division by 6."""

    def errors(first, second):
        return (first.choices != TESTS["even"]) + 1 * (second.choices != TESTS["Multiple(3)"])

    return Coevolution({"a": rules(), "b": rules()}, errors, population=6, memory=2, **settings)


@given(st.integers(0, 2**32))
@settings(max_examples=60)
def test_a_table_of_choices_is_what_python_makes_of_the_rules(seed):
    language = rules()
    trees = SubtreeVariation(language.grammar.tables, 0.9, 0.1, 17, 400)
    program = language.program(trees.initial(1, stream(seed)).codes)
    for state in NUMBERS:
        scope = {name: holds[state] for name, holds in TESTS.items()} | {"T": True}
        scope["Multiple"] = lambda _, holds=scope["Multiple(3)"]: holds
        parts = enumerate(line.split(" -> ") for line in program.lines())
        true = [(place, action) for place, (test, action) in parts if eval(test, scope)]  # noqa: S307
        assert (program.fired[state], program(state)) == [*true, (-1, None)][0]
    assert language.read(str(program)).lines() == program.lines()


@given(st.lists(st.sampled_from([*"(),1 ", "->", "even", "Multiple", "Go", "left", " or ", "\n"])))
def test_any_text_is_read_or_refused(words):
    with contextlib.suppress(InputError):
        rules().read("".join(words))


@given(st.integers(0, 2**32))
@settings(max_examples=30)
def test_an_insertion_gives_a_whole_tree_and_often_keeps_the_old_one(seed):
    language, rng = evoblocks.TreeLanguage(arithmetic(), max_nodes=30), stream(seed)
    text = "mul(x, add(x, mul(1, x)))"
    old = language.grammar.encode(gp.PrimitiveTree.from_string(text, language.grammar.pset))
    variation = language.variation.mutating()._replace(insertion=1.0)
    children = variation.breed(pack([old]), np.zeros((200, 2), int), rng)
    validate_genomes(children, language.grammar, 30)
    trees = {str(language.program(codes)) for codes in children.unpack()}
    assert sum(text in tree for tree in trees - {text}) > 3


def test_rules_are_learned_and_cut_to_what_they_need():
    program = evolve(in_rules(seed=1), quiet=True).program
    assert program.choices.tolist() == WANTED.tolist()
    assert evoblocks.reduce_program(program, lambda p: (p.choices == WANTED).all()) is program
    assert pickled(program).lines() == program.lines()


def test_no_program_passes_the_cap_on_rules():
    lengths = []
    search = GeneticProgramming(
        rules(max_rules=2), lambda p: lengths.append(len(p)) or [1], generations=5
    )
    assert not evolve(search, quiet=True).solved
    assert max(lengths) == 2


def test_a_tree_is_learned_in_the_users_own_words():
    program = evolve(in_trees(seed=1), quiet=True).program
    assert program(10) == pickled(program)(10) == 1011
    assert (
        gp.compile(gp.PrimitiveTree.from_string(str(program), arithmetic()), arithmetic())(2) == 11
    )


@pytest.mark.parametrize("make", [in_rules, in_trees, partners])
def test_a_resumed_run_is_the_run_that_was_never_stopped(tmp_path, make):
    options = {"out": tmp_path, "quiet": True, "workers": 1}
    whole = evolve(make(seed=2, polish=4, tasks=3), name="whole", **options)
    evolve(make(seed=2, polish=4, generations=2), name="parts", **options)
    evolve(make(), name="parts", resume=True, **options)
    assert whole.solved
    assert outcome_of(tmp_path / "runs/whole") == outcome_of(tmp_path / "runs/parts")
    with pytest.raises(InputError, match="resuming may change only the budget"):
        other = GeneticProgramming(RuleLanguage(TESTS, ["stay"]), lambda p: [0])
        evolve(other, name="parts", resume=True, **options)


def test_each_population_breeds_with_its_own_toolbox():
    search, calls = partners(generations=2), []
    search.searches["b"].toolbox.register("mutate", lambda tree: calls.append(tree) or (tree,))
    assert list(evolve(search, quiet=True).program.members) == ["a", "b"]
    assert calls


def test_a_table_of_blocks_agrees_with_a_program_for_blocks():
    world, theirs = (
        BlocksTable(3),
        evoblocks.read_tr("1. Clear(2) -> Move(2, 1)\n2. T -> Move(0, table)"),
    )
    ours = RuleLanguage(world.tests, world.actions).read(theirs.describe())
    after = world.after[ours.choices, np.arange(len(world))]
    assert np.array_equal(world.states[after], theirs.tick()(world.states))
    assert world.towers(world.number("2 | 1 0")) == "1 0 | 2"
    assert BlocksTable(4).distances("0 1 2 3").sum() == 330


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (lambda: RuleLanguage({"a b": [1]}, ["go"]), "a name is a word"),
        (lambda: RuleLanguage({"Go": [1]}, ["go"]), "is taken"),
        (lambda: RuleLanguage({"a": [1], "b": [1, 0]}, ["go"]), "b must be true or false"),
        (lambda: RuleLanguage({"a": [1]}, []), "at least one action"),
        (lambda: evoblocks.TreeLanguage(gp.PrimitiveSet("none", 0)), "add a terminal"),
        (lambda: GeneticProgramming(arithmetic(), len), "give a RuleLanguage or a TreeLanguage"),
        (lambda: evolve(GeneticProgramming(rules(), lambda p: None)), "a finite number"),
        (lambda: evolve(GeneticProgramming(rules(), lambda p: [1] * len(p))), "as many numbers"),
        (lambda: Coevolution({"a": rules(), "b": rules()}, {"a": len}), "for each of a, b"),
        (lambda: BlocksTable(9), "from 1 to 8"),
    ],
    ids=range(10),
)
def test_a_mistake_gets_its_cause(make, message):
    with pytest.raises(InputError, match=message):
        make()
