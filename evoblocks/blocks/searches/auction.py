"""The two papers joined: single T-R rules bid as agents. In bid order they are a T-R program."""

import functools
import itertools
import random

import numpy as np

from evoblocks.blocks.lanes import from_words, to_lanes
from evoblocks.blocks.listed import BlocksTable
from evoblocks.blocks.searches.claims import best_so_far, conclusion_for
from evoblocks.blocks.searches.start import fixed_start
from evoblocks.blocks.searches.towers import goal_of, language_of, unsolved_states
from evoblocks.blocks.settings import RuleAuctionSettings
from evoblocks.blocks.table import write_state
from evoblocks.blocks.teleo import checks
from evoblocks.blocks.teleo.interpreter import step_once
from evoblocks.blocks.teleo.language import (
    BLOCK_ZERO,
    NO_ACTION,
    grammar,
    rule_variation,
    situations,
)
from evoblocks.blocks.teleo.program import TeleoProgram
from evoblocks.blocks.teleo.simplify import pruned
from evoblocks.core.chance import from_global_random
from evoblocks.core.kernel import Array
from evoblocks.core.mapping import Map
from evoblocks.core.settings import lists_settings
from evoblocks.economy.audit import Audit, Trial, audit
from evoblocks.economy.curriculum import Curriculum
from evoblocks.economy.ledger import Ledger
from evoblocks.economy.trees.agents import TreeAgents, add_economy_slots
from evoblocks.economy.trees.experiment import Audited, TreeEconomy, TreeState
from evoblocks.economy.trees.learners import TreeLearning
from evoblocks.rules.grammar import CODE, Individual, Tree
from evoblocks.rules.operators import NULL, Situations
from evoblocks.rules.packed import pack
from evoblocks.rules.parts import join_rules, split_rules
from evoblocks.rules.trees.program import RuleList
from evoblocks.rules.trees.storage import write_trees
from evoblocks.search.breeder import Breeder
from evoblocks.search.cases import CASE
from evoblocks.search.experiment import Conclusion
from evoblocks.search.slots import Slots
from evoblocks.search.world import Policy

RULE_NODES = 64
NEGATED = 0.05  # share of literals: they exclude few states, and broad rules crowd out repairs
FROM_START = 0.5  # share of newborns that take the rule by which the user's program acts there


class TableWorld:
    """States and actions by number. The one reward is for standing still at the goal.

    An instance of size s is s - 1 random moves away from the goal; one of the largest, anywhere.
    """

    def __init__(self, goal: Array, unpile: bool) -> None:
        listed = BlocksTable(len(goal), unpile)
        self.states, self.after = listed.states, listed.after
        self.goal = listed.number(write_state(goal))
        self.moves = {move: number for number, move in enumerate(listed.moves[:-1])}
        self.no_action = len(self.moves)
        self.largest_size = 4 * len(goal)
        self._neighbours = [
            sorted(set(after) - {state}) or [state]
            for state, after in enumerate(self.after.T.tolist())
        ]

    def draw(self, size: int, rng: random.Random) -> int:
        if size == self.largest_size:
            return rng.randrange(len(self.states))
        state = self.goal
        for _ in range(size - 1):
            state = rng.choice(self._neighbours[state])
        return state

    def cases(self) -> Array:
        """For each state, a case that starts there."""
        seeds: dict[int, int] = {}
        for seed in itertools.count():
            seeds.setdefault(self.draw(self.largest_size, random.Random(seed)), seed)
            if len(seeds) == len(self.states):
                break
        return np.array([(self.largest_size, seed) for _, seed in sorted(seeds.items())], CASE)

    def observe(self, state: int) -> int:
        return state

    def act(self, state: int, action: int) -> tuple[int, float, bool]:
        after = int(self.after[action, state])
        return after, float(self.largest_size * (after == state == self.goal)), after == state

    def limit(self, size: int) -> int:
        return 4 * self.states.shape[1]


@lists_settings(RuleAuctionSettings)
class RuleAuction(TreeEconomy):
    """Lets single T-R rules bid as agents."""

    settings: RuleAuctionSettings
    command = "tr_gp"

    def __init__(self, settings: RuleAuctionSettings) -> None:
        self.settings = settings
        self._clear = settings.vocabulary == "clear"
        self._grammar = grammar(settings.blocks, self._clear)
        self._empty = TeleoProgram(np.array([NULL], CODE), goal_of(settings), "tr", settings.unpile)
        self.world: TableWorld = TableWorld(self._empty.goal, settings.unpile)
        self._rows, self._evaluation = to_lanes(self.world.states), self._empty.evaluation
        self._variation = rule_variation(
            settings.blocks, self._clear, 0.0, RULE_NODES, single_rule=True
        )
        self._situations = situations(self.world.states, np.ones((1, 1), bool), self._clear)
        self._situations.possible[:, -1] = True  # standing still is always open to a rule
        self._rules: dict[bytes, tuple[Array, int]] = {}
        self._cases_by_state = self.world.cases()
        language = language_of(settings, self._variation)
        self._breeder = Breeder(language, None, functools.partial(unsolved_states, language))
        self.pset, self.toolbox = self._breeder.pset, self._breeder.toolbox
        add_economy_slots(self.toolbox, settings, self._create)
        Slots(self.toolbox)
        self.start_program = start = fixed_start(settings)
        rules = [] if start is None else split_rules(start.resting().codes)
        self._given = [join_rules([rule]) for rule in rules]

    def _rule(self, codes: Array) -> tuple[Array, int]:
        """Where a one-rule program fires, and its action."""
        key = codes.tobytes()
        if key not in self._rules:
            if len(self._rules) > 20_000:
                self._rules.clear()
            _, fired = step_once(codes, self._rows, self._evaluation)
            action = self.world.no_action
            if codes[-2] != NO_ACTION:  # a user's operator may make a move that can do nothing
                move = codes[-3] - BLOCK_ZERO, codes[-2] - BLOCK_ZERO
                action = self.world.moves.get(move, action)
            self._rules[key] = from_words(fired[0], len(self.world.states)), action
        return self._rules[key]

    def policy(self, tree: Tree) -> Policy:
        fires, action = self._rule(self._grammar.encode(tree))
        return dict.fromkeys(np.flatnonzero(fires).tolist(), action).get

    def _create(self, parent: Tree | None, state: int, standing: int | None) -> Tree:
        settings, rng = self.settings, from_global_random()
        if parent is not None and random.random() < settings.clone_share:
            return parent
        if self._given and random.random() < FROM_START:
            rule = next((each for each in self._given if self._rule(each)[0][state]), None)
            if rule is not None and len(rule) <= RULE_NODES and self._rule(rule)[1] != standing:
                return self._grammar.decode(rule)
        _, truth, possible = self._situations
        here = Situations(
            np.ones((1, 1), bool), truth[state : state + 1], possible[state : state + 1]
        )
        variation = self._variation._replace(situations=here, negated=NEGATED)
        for _ in range(1 + settings.redraws):
            mother = None if random.random() < settings.fresh_share else parent
            if (codes := self._breeder.users_genome(mother)) is None and mother is not None:
                genomes = pack([self._grammar.encode(mother)])
                codes = variation.breed(genomes, np.zeros((1, 2), int), rng).codes
            if codes is None or len(codes) == 1:  # a user's operator may leave no rule
                codes = variation.initial(1, rng).codes
            fires, action = self._rule(codes)
            if fires[state] and action != standing:
                break
        assert codes is not None
        return self._grammar.decode(codes)

    def learning(self, agents: TreeAgents, ledger: Ledger, curriculum: Curriculum) -> TreeLearning:
        some = range(0, len(self.world.states), 1 + len(self.world.states) // 256)
        return TreeLearning(agents, ledger, curriculum, True, True, self._for_state_alone, some)

    def _for_state_alone(self, tree: Tree, state: int) -> Tree:
        supports = enumerate(self.world.states[state].tolist())
        literals = [name for pair in supports for name in ("On", *map(str, pair))]
        names = ["If", *["And"] * (self.settings.blocks - 1), *literals]
        rest = tree[tree.searchSubtree(1).stop :]
        return Individual([*map(self.pset.mapping.__getitem__, names), *rest])

    def audit(self, living: RuleList, generator: np.random.Generator) -> tuple[Audit, Array]:
        """On every state, and from tables: a program's choice depends on the state alone."""
        world, count = self.world, len(self.world.states)
        fires, actions = zip(
            *(self._rule(self._grammar.encode(tree)) for tree in living.trees), strict=True
        )
        table = np.vstack([*fires, np.ones(count, bool)])  # with no true rule, the world rests
        moves = np.array([*actions, world.no_action])

        def try_out(kept: Array, starts: Array) -> Trial:
            chosen = np.append(np.flatnonzero(kept), len(kept))
            first = chosen[table[chosen].argmax(axis=0)]
            after, states = world.after[moves[first], np.arange(count)], starts
            fired = np.zeros((len(starts), len(table)), bool)
            for _ in range(world.limit(1)):
                fired[np.arange(len(starts)), first[states]] = True
                states = after[states]
            resting = (states == world.goal) & (after[states] == states)
            return Trial(
                resting * 1.0, fired[:, :-1], 30 + len(starts) // 8 + len(chosen) * count // 2000
            )

        # A rule for one state is worth trying only if few others outbid it there.
        behind = (table & (table.cumsum(axis=0) > 2)).sum(axis=1)
        kept = (behind == 0) | (table.sum(axis=1) > 1)
        found = audit(try_out, kept[:-1], [(np.arange(count), 0)], None)
        return found, generator.permutation(self._cases_by_state[found.scores == 0])

    def _joined(self, rules: RuleList) -> TeleoProgram:
        parts = [self._grammar.encode(tree)[:-1] for tree in rules.trees]
        return self._empty.with_codes(np.concatenate([*parts, self._empty.codes]))

    def passes(self, program: RuleList, score: float) -> bool:
        codes = self._joined(program).codes
        return score == 1 and bool(
            checks.outcomes(codes, self.world.states, self._evaluation)[0].all()
        )

    def judged(self, state: TreeState, found: dict[int, Audited], map_: Map) -> TreeState:
        """The user's program is the first champion, which the economy has to beat."""
        if (start := self.start_program) is not None and state.score < 0:
            trees = [self._grammar.decode(rule) for rule in self._given]
            score = checks.outcomes(start.codes, self.world.states, self._evaluation)[0].mean()
            given = Audited(write_trees(trees), np.arange(len(trees), 0.0, -1), float(score))
            if (state := super().judged(state, {0: given}, map_)).solved:
                return state
        return super().judged(state, found, map_)

    def program(self, state: TreeState) -> TeleoProgram:
        return best_so_far(self._joined(self.champion_of(state)), self.start_program)

    def conclude(self, state: TreeState, map_: Map) -> Conclusion:
        program = self._joined(self.champion_of(state))
        is_given = np.array_equal(program.codes, join_rules(rule[:-1] for rule in self._given))
        is_table = self.bid_kinds[state.found_by] == "learned"
        program = pruned(program) if state.solved and is_table else program
        conclusion = conclusion_for(program, self.settings.seed, map_, start=self.start_program)
        if self.start_program is None or (conclusion.report["improved_on_start"] and not is_given):
            self.credited(state, conclusion.report)
        return conclusion
