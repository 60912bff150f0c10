"""Single rules of a domain bid as agents. In bid order, those that an audit keeps are a policy."""

import random
import zlib

import numpy as np

from evoblocks.core.kernel import Array
from evoblocks.core.mapping import Map
from evoblocks.core.settings import lists_settings
from evoblocks.economy.audit import Audit, Trial, audit
from evoblocks.economy.curriculum import Curriculum
from evoblocks.economy.ledger import Ledger
from evoblocks.economy.trees.agents import TreeAgents, add_economy_slots
from evoblocks.economy.trees.experiment import TreeEconomy, TreeState
from evoblocks.economy.trees.learners import TreeLearning
from evoblocks.planning.language.binder import BINDING, RULE, planned_rule, planned_rules
from evoblocks.planning.language.rollout import AT_GOAL
from evoblocks.planning.language.rules import LiftedRule, Rules
from evoblocks.planning.language.trees import decode, encode
from evoblocks.planning.learning.conclusion import concluded
from evoblocks.planning.learning.drafts import Draft, random_rule, regressed_rule
from evoblocks.planning.learning.edits import blind_edit
from evoblocks.planning.learning.training import Training
from evoblocks.planning.learning.world import DomainWorld, Position
from evoblocks.planning.program import DomainPolicy
from evoblocks.planning.settings import DomainAuctionSettings
from evoblocks.rules.grammar import Tree
from evoblocks.rules.program import Policy
from evoblocks.rules.trees.program import RuleList
from evoblocks.search.cases import make_cases
from evoblocks.search.experiment import Conclusion
from evoblocks.search.slots import Slots

AUDITED = 48  # cases


@lists_settings(DomainAuctionSettings)
class DomainAuction(TreeEconomy):
    """Lets the rules of a PDDL domain bid as agents. Raises InputError if a file is refused."""

    settings: DomainAuctionSettings
    world: DomainWorld
    command = "tr_gp"

    def __init__(self, settings: DomainAuctionSettings) -> None:
        self.settings, self.training = settings, Training(settings)
        self.world, self.vocabulary = DomainWorld(self.training), self.training.vocabulary
        self._breeder = self.training.breeder()
        self.pset, self.toolbox = self._breeder.pset, self._breeder.toolbox
        add_economy_slots(self.toolbox, settings, self._create)
        Slots(self.toolbox)

    def learning(self, agents: TreeAgents, ledger: Ledger, curriculum: Curriculum) -> TreeLearning:
        return TreeLearning(agents, ledger, curriculum, True, False, None, ())

    def _rules(self, *trees: Tree) -> Rules:
        grammar = self.vocabulary.grammar
        return tuple(rule for t in trees for rule in decode(grammar.encode(t), self.vocabulary))

    def policy(self, tree: Tree) -> Policy:
        offers = [(rule, planned_rule(self.vocabulary, rule)) for rule in self._rules(tree)]
        return lambda here: next((rule for rule, code in offers if here.binds(code)), None)

    def _create(self, parent: Tree | None, here: Position, standing: LiftedRule | None) -> Tree:
        if parent is not None and random.random() < self.settings.clone_share:
            return parent
        varied = parent is not None and random.random() >= self.settings.fresh_share
        if (codes := self._breeder.users_genome(parent if varied else None)) is not None:
            first = decode(codes, self.vocabulary)[:1]
            return self.vocabulary.grammar.decode(encode(first, self.vocabulary))
        rules, seed = self._rules(parent) if varied else (), random.getrandbits(62)
        rules = here.asked(lambda: self._drawn(rules, here, random.Random(seed)))
        return self.vocabulary.grammar.decode(encode(rules, self.vocabulary))

    def _drawn(self, parent: Rules, here: Position, chance: random.Random) -> Rules:
        """A rule for this state, as GP draws them; or the parent, narrowed or loosened."""
        case = here.case
        if not parent:
            case.relax()
            rule = regressed_rule(case, chance) if chance.random() < 0.8 else None
            rule = rule or random_rule(case, chance)
        elif chance.random() < 0.4 and here.binds(planned_rule(self.vocabulary, parent[0])):
            objects = case.trace[0, BINDING : BINDING + parent[0].variables].tolist()
            (draft := Draft(case, parent[0], objects, chance)).add_test(True, 0.3)
            rule = draft.rule()
        else:
            return blind_edit(parent, (), self.vocabulary, chance) or parent
        return (rule,) if rule else parent

    def audit(self, living: RuleList, generator: np.random.Generator) -> tuple[Audit, Array]:
        rules = [self._rules(tree) for tree in living.trees]

        def try_out(kept: Array, cases: Array) -> Trial:
            places = np.array([place for place in np.flatnonzero(kept) if rules[place]], int)
            code = planned_rules(self.vocabulary, tuple(rules[place][0] for place in places))
            scores, fired, work = np.zeros(len(cases)), np.zeros((len(cases), len(kept)), bool), 0
            for row, (size, seed) in enumerate(cases.tolist()):
                rollout = (case := self.world.case(size, random.Random(seed))).follow(code)
                fired[row, places[case.trace[: rollout.steps, RULE]]] = True
                scores[row] = rollout.outcome == AT_GOAL
                work += 4 + case.work_done // 1000
            return Trial(scores, fired, work)

        sizes = np.arange(1, self.world.largest_size + 1)
        kept = np.array([each not in rules[:place] for place, each in enumerate(rules)])
        cases = make_cases(np.sort(generator.choice(sizes, AUDITED)), generator)
        yardstick = make_cases(np.resize(sizes, max(len(sizes), 100)), np.random.default_rng(0))
        found = audit(try_out, kept, [(cases, 0)], yardstick, keep_idle=True)
        return found, found.cases[found.scores == 0]

    def passes(self, program: RuleList, score: float) -> bool:
        rules = self._rules(*program.trees)
        if score < 1 or self.training.score(rules, (), map, 0).failed:
            return False
        return not self.training.exam(rules, self._exam_for(rules), (), map).failed

    def _exam_for(self, rules: Rules) -> int:
        """Each policy has an exam of its own, so that none is chosen for its luck on one."""
        return zlib.crc32(encode(rules, self.vocabulary).tobytes())

    def start(self) -> TreeState:
        return super().start()._replace(files=self.training.fingerprint)

    def validated(self, state: TreeState, fresh: TreeState) -> TreeState:
        self.training.refuse_changes(state.files)
        return super().validated(state, fresh)

    def program(self, state: TreeState) -> DomainPolicy:
        rules = self._rules(*self.champion_of(state).trees)
        return DomainPolicy(encode(rules, self.vocabulary), self.vocabulary)

    def conclude(self, state: TreeState, map_: Map) -> Conclusion:
        policies = [rules := self.program(state).rules]
        if state.solved:
            policies.insert(0, self.training.pruned(rules, ())[0])
        conclusion = concluded(self.training, policies, self._exam_for(rules), (), map_)
        self.credited(state, conclusion.report)
        return conclusion
