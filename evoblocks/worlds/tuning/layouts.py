"""Choose the rules and the terms of a program whose numbers are then tuned."""

import functools
import random
import statistics

import numpy as np

from evoblocks.core.kernel import Array
from evoblocks.worlds.language.rules import (
    CONSTANT,
    MORE,
    Comparison,
    FeatureRule,
    Rules,
    WeightedSum,
    constant_rule,
    distance_between,
    fired_at,
    outputs_at,
    terms_of,
    with_fewer_rules,
)
from evoblocks.worlds.language.sums import (
    TEST,
    Rounding,
    rows_by_site,
    sites_of,
    values_of,
    with_sums,
)
from evoblocks.worlds.language.variation import RuleEdits
from evoblocks.worlds.survey import Survey

MOST_TERMS = 120  # CMA-ES needs time that grows with the square of this
MOST_FIRST_RULES = 5
MOSTLY = 0.6  # a share of the states


class Layouts:
    """Draws layouts from `rng`. A new term has the weight 0, so that tuning alone decides it."""

    def __init__(self, survey: Survey, most_rules: int, rng: random.Random) -> None:
        self._survey, self._schema, self._rng = survey, survey.schema, rng
        self._most_rules = most_rules

    def fresh(self, extra_rules: int) -> Rules:
        """A rule for each action, in a random order, or one rule that gives a continuous action."""
        rng, count = self._rng, len(self._schema.actions)
        if box := self._schema.continuous:
            rules = [constant_rule(box.middle)] * (1 + extra_rules)
        else:
            actions = rng.sample(range(count), min(count, MOST_FIRST_RULES))
            actions += actions[-2:][:1] * extra_rules
            rules = [FeatureRule((), action) for action in actions]
        rules = rules[: self._most_rules]
        for place in range(len(rules) - 1):
            rules[place] = rules[place]._replace(tests=self._tests(1 / (len(rules) - place)))
        return self.widened(tuple(rules))

    def split(self, number: int) -> Rules:
        """Two rules for a continuous action, between which one feature alone chooses.

        That is far easier to tune than a sum, if it is the right feature. So each `number` in turn
        gives another feature, and then one gives a sum.
        """
        rules, survey = self.fresh(1), self._survey
        place = number % (len(survey.addable) + 1)
        if place == len(survey.addable) or len(rules) < 2:
            return rules
        feature = int(survey.addable[place])
        mean, column = survey.means[feature], survey.rows[:, feature]
        bound = mean + self._rng.uniform(-1, 1) * survey.spreads[feature]
        bound = np.clip(bound, (mean + column.min()) / 2, (mean + column.max()) / 2)
        test = Comparison(feature, MORE, CONSTANT, float(bound), ((feature, 1.0),))
        return (rules[0]._replace(tests=(test,)), rules[1])

    def _tests(self, share: float) -> tuple[Comparison, ...]:
        """A test that tuning starts from, which holds in about this share of states."""
        rng, survey = self._rng, self._survey
        if not len(survey.addable) or (self._schema.continuous and rng.random() < 0.3):
            return RuleEdits(survey, rng).fresh(rng.choice(survey.rows.tolist())).tests[:1]
        feature = rng.choice(survey.addable.tolist())
        weight = 0.0
        if self._schema.continuous:  # or the rules on its two sides would never grow apart
            weight, share = (
                rng.choice((-1, 1)) / (survey.spreads[feature] or 1),
                rng.uniform(0.1, 0.5),
            )
        bound = statistics.NormalDist().inv_cdf(1 - share) + weight * survey.means[feature]
        return (Comparison(feature, MORE, CONSTANT, float(bound), ((feature, float(weight)),)),)

    def varied(self, rules: Rules, rows: Array) -> Rules:
        """These rules with gentler actions, with fewer terms, or with more terms or rules."""
        if self._share_clipped(rules, rows) > MOSTLY and self._rng.random() < 0.5:
            return self._gentler(rules, rows)
        if self._rng.random() < 0.5:
            rounding = Rounding(rules, rows, self._schema)
            thinner = rounding.rounded(self._rng.uniform(0.2, 0.6))
            if terms_of(thinner) < terms_of(rules):
                return thinner
        return self._grown(rules, rows)

    def _share_clipped(self, rules: Rules, rows: Array) -> float:
        if (box := self._schema.continuous) is None:
            return 0.0
        return float(np.mean(outputs_at(rules, rows, self._schema)[:, :, None] == box.bounds) * 2)

    def _gentler(self, rules: Rules, rows: Array) -> Rules:
        """With each action's sum shrunk to fit its bounds, since clipping hides small changes."""
        box, sites, sums = self._schema.continuous, sites_of(rules, self._schema), []
        assert box
        for (total, _, part), met in zip(
            sites, rows_by_site(rules, sites, rows, self._schema), strict=True
        ):
            if part != TEST:
                middle = WeightedSum((), float(box.middle[part]))
                offset = total.plus(middle, -1)
                usual = np.median(np.abs(values_of(offset, met)))
                wanted = self._rng.uniform(0.2, 0.8) * box.reach[part]
                total = middle.plus(offset, float(wanted / usual) if usual > wanted else 1.0)
            sums.append(total)
        return with_sums(rules, sums, self._schema)

    def merged(self, rules: Rules, rows: Array) -> Rules:
        """Without the rule that changes the actions least. The others gain terms to do its work."""
        change = functools.partial(distance_between, rules, rows=rows, schema=self._schema)
        return self.widened(min(with_fewer_rules(rules), key=change, default=rules))

    def _grown(self, rules: Rules, rows: Array) -> Rules:
        rng = self._rng
        if len(rules) < self._most_rules and rng.random() < 0.7:
            row = rows[rng.randrange(len(rows))]
            acting = max(int(fired_at(rules, row[None], self._schema)[0]), 0)
            drafts = [RuleEdits(self._survey, rng).fresh(row.tolist()) for _ in range(3)]
            new = min(drafts, key=lambda rule: self._share_of(rule.tests[:1], rules, rows))
            new = new._replace(tests=new.tests[:1], outputs=rules[acting].outputs)
            place = rng.randint(0, acting)
            if new.tests:
                rules = (*rules[:place], new, *rules[place:])
        return self.widened(rules)

    def _share_of(self, tests: tuple[Comparison, ...], rules: Rules, rows: Array) -> float:
        """How far the share of states that these tests take is from a quarter."""
        fired = fired_at((rules[-1]._replace(tests=tests), rules[-1]), rows, self._schema)
        return abs(float(np.mean(fired == 0)) - 0.25)

    def widened(self, rules: Rules) -> Rules:
        """With a term for each feature in each sum, as far as there is room.

        A plain test that stands beside others stays plain.
        """
        sites = sites_of(rules, self._schema)
        sums = [site.total for site in sites]
        room = max(MOST_TERMS - sum(len(each.terms) for each in sums), 0) // max(len(sums), 1)
        for place, (total, rule, part) in enumerate(sites):
            if part == TEST and len(total.terms) == 1 < len(rules[rule].tests):
                continue
            lacking = sorted({*self._survey.addable.tolist()} - dict(total.terms).keys())
            added = sorted(self._rng.sample(lacking, min(room, len(lacking))))
            sums[place] = total.plus(WeightedSum(tuple((feature, 0.0) for feature in added)))
        return with_sums(rules, sums, self._schema)
