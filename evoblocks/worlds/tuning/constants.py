"""The numbers of a program as one vector, in units that suit CMA-ES."""

import numpy as np

from evoblocks.core.kernel import Array
from evoblocks.worlds.features import Schema
from evoblocks.worlds.language.rules import Rules, WeightedSum
from evoblocks.worlds.language.sums import TEST, sites_of, with_sums


class Constants:
    """Each feature is measured from its mean and in its spread, and each output in its range.

    So a step of 1 in any entry of the vector changes the program about equally much. A sum's
    entries are its weights and then its constant.
    """

    def __init__(self, rules: Rules, schema: Schema, means: Array, spreads: Array) -> None:
        self._rules, self._schema, self.sites = rules, schema, sites_of(rules, schema)
        self._features = [[feature for feature, _ in site.total.terms] for site in self.sites]
        self._means = [means[each] for each in self._features]
        self._spreads = [spreads[each] for each in self._features]
        self._ends = np.cumsum([len(each) + 1 for each in self._features], dtype=int)
        box = schema.continuous
        self._ranges = [
            (box.middle[part], box.reach[part] or 1.0) if box and part != TEST else (0.0, 1.0)
            for *_, part in self.sites
        ]

    def __len__(self) -> int:
        return int(self._ends[-1]) if self.sites else 0

    def by_site(self, vector: Array) -> list[Array]:
        return np.split(vector, self._ends[:-1])

    def vector(self) -> Array:
        parts = [np.zeros(0)]
        for place, ((terms, constant), *_) in enumerate(self.sites):
            weights, (middle, reach) = (
                np.array([weight for _, weight in terms]),
                self._ranges[place],
            )
            at_means = constant + weights @ self._means[place] - middle
            parts.append(np.append(weights * self._spreads[place], at_means) / reach)
        return np.concatenate(parts)

    def rules(self, vector: Array) -> Rules:
        sums = []
        for place, part in enumerate(self.by_site(np.asarray(vector))):
            middle, reach = self._ranges[place]
            weights = part[:-1] * reach / self._spreads[place]
            terms = tuple(zip(self._features[place], weights.tolist(), strict=True))
            constant = middle + part[-1] * reach - weights @ self._means[place]
            sums.append(WeightedSum(terms, float(constant)))
        return with_sums(self._rules, sums, self._schema)
