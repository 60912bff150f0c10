"""Several populations that evolve together, each scored beside the champions of the others."""

import functools
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple, Self

import numpy as np

from evoblocks.core.chance import below, new_seed, stream
from evoblocks.core.errors import InputError
from evoblocks.core.kernel import Array
from evoblocks.core.mapping import Map
from evoblocks.core.settings import lists_settings, option
from evoblocks.core.stored import require, stored
from evoblocks.rules.own.language import OwnLanguage
from evoblocks.rules.packed import Packed, pack, validate_genomes
from evoblocks.rules.program import Program
from evoblocks.rules.report import Report
from evoblocks.search.experiment import Conclusion, Experiment, Step
from evoblocks.search.generational import Generation
from evoblocks.search.own.single import (
    GeneticProgramming,
    OwnErrorSettings,
    UsersFunction,
    add_errors,
    checked_errors,
)


@dataclass(frozen=True, kw_only=True)
class CoevolutionSettings(OwnErrorSettings):
    memory: int = option(0, "past champions that each program also meets, as rivals need", 0, 1000)


@stored("Coevolving")
class Coevolving(NamedTuple):
    populations: tuple[Generation, ...]  # the `best` of each is its champion
    past: tuple[Packed, ...]  # of each, an even sample of its champions so far
    team: Packed  # the latest champions, or the latest that reached the goal together
    rng: Array
    effort: int = 0
    solved: bool = False
    solved_at: int = 0


class Team(Program):
    """The programs of a `Coevolution`. `team[name]` is one, and iterating gives them in order."""

    SUFFIX = ".txt"

    def __init__(self, members: Mapping[str, Program]) -> None:
        self.members = dict(members)

    def __getitem__(self, name: str) -> Program:
        return self.members[name]

    def __iter__(self) -> Iterator[Program]:
        return iter(self.members.values())

    def __call__(self, observation: Any) -> tuple[Any, ...]:
        return tuple(member(observation) for member in self)

    def __len__(self) -> int:
        return sum(map(len, self))

    def __repr__(self) -> str:
        return self.describe()

    def lines(self) -> list[str]:
        return [f"{name}: {line}" for name in self.members for line in self[name].lines()]

    def describe(self) -> str:
        return "\n".join(f"{name}:\n{self[name].describe()}" for name in self.members)

    def only(self, kept: Array) -> Self:
        parts = np.split(kept, np.cumsum(list(map(len, self)))[:-1])
        pairs = zip(self.members, parts, strict=True)
        return type(self)({name: self[name].only(part) for name, part in pairs})


@lists_settings(CoevolutionSettings)
class Coevolution(Experiment[Coevolving]):
    """An experiment for `evolve`, in which several programs evolve as partners or as rivals.

    Each has a population of its own, and these take turns to breed. A program is scored beside the
    champion of each other population. The run's program is a `Team`.

    Args:
        languages: For the name of each program, its `RuleLanguage` or `TreeLanguage`.
        errors: A function of one program from each population, in that order, which returns an
            error for each case. Partners share one. For rivals, give a dict with one for each name.
        goal: Says whether such programs are good enough. By default they are if the first of them
            has no error.
        settings: Any of those below.

    Attributes:
        searches: For each name, its `GeneticProgramming`, which has its `pset` and `toolbox`.

    Raises:
        InputError: As `GeneticProgramming` does, or if the names of `errors` are not the same.
    """

    settings: CoevolutionSettings
    command = "coevolution"

    def __init__(
        self,
        languages: Mapping[str, OwnLanguage],
        errors: Callable[..., Any] | Mapping[str, Callable[..., Any]],
        goal: Callable[..., object] | None = None,
        **settings: object,
    ) -> None:
        if not isinstance(languages, Mapping) or len(languages) < 2:
            raise InputError("languages must be a dict, from two or more names to their languages")
        by_name = errors if isinstance(errors, Mapping) else dict.fromkeys(languages, errors)
        if by_name.keys() != languages.keys():
            raise InputError(f"errors must have a function for each of {', '.join(languages)}")
        self._languages = dict(languages)
        self._errors = [UsersFunction(by_name[name], "errors") for name in languages]
        self._goal = None if goal is None else UsersFunction(goal, "goal")
        self._set_up(CoevolutionSettings.make(**settings))

    def _set_up(self, settings: CoevolutionSettings) -> None:
        self.settings, rng, languages = settings, stream(settings.seed, 4), self._languages.values()
        shared = {"population": settings.population, "tasks": settings.tasks}
        first = [each.program(each.variation.initial(1, rng).codes) for each in languages]
        self.searches = {
            name: GeneticProgramming(
                language, self._beside([first], place), _never, **shared, seed=new_seed(rng)
            )
            for place, (name, language) in enumerate(self._languages.items())
        }
        marks = [[name, each.world_facts["language"]] for name, each in self.searches.items()]
        self.world_facts = {"languages": marks}

    def remade(self, settings: CoevolutionSettings) -> Self:
        remade: Any = super().remade(settings)
        remade._set_up(settings)
        for name, search in self.searches.items():
            search.toolbox.slots.copy_to(remade.searches[name].toolbox)
        return remade

    def _beside(self, teams: Sequence[Sequence[Program]], place: int) -> Callable[[Program], Array]:
        return functools.partial(_in_each_team, self._errors[place], teams, place)

    def _programs(self, genomes: Sequence[Array]) -> list[Program]:
        pairs = zip(self._languages.values(), genomes, strict=True)
        return [language.program(codes) for language, codes in pairs]

    def _earlier_teams(self, state: Coevolving) -> list[list[Program]]:
        earlier = zip(*(each.unpack()[: self.settings.memory] for each in state.past), strict=True)
        return list(map(self._programs, earlier))

    def start(self) -> Coevolving:
        starts = [search.start() for search in self.searches.values()]
        firsts = list(map(_champion, starts))
        past, team = (
            tuple(pack([each] * max(self.settings.memory, 1)) for each in firsts),
            pack(firsts),
        )
        return Coevolving(tuple(starts), past, team, stream(self.settings.seed, 5))

    def advance(self, state: Coevolving, map_: Map) -> Step[Coevolving]:
        populations, rows = list(state.populations), []
        teams = self._earlier_teams(state)
        for place, search in enumerate(self.searches.values()):
            champions = self._programs(list(map(_champion, populations)))
            scored = search.scored_by(self._beside([champions, *teams], place))
            populations[place], row, *_ = scored.advance(populations[place], map_)
            rows.append(row)
        number, effort = populations[0].number, sum(each.effort for each in populations)
        state = state._replace(populations=tuple(populations), effort=effort, rng=state.rng.copy())
        genomes = [each.best for each in populations]
        if (solved := self._reaches_goal(self._programs(genomes))) or not state.solved:
            solved_at = state.solved_at or number * solved
            state = state._replace(team=pack(genomes), solved=solved, solved_at=solved_at)
        return Step(self._remembering(state, genomes), rows[0] | {"effort": effort})

    def _remembering(self, state: Coevolving, champions: list[Array]) -> Coevolving:
        """Each place in the memory is as likely to hold the champions of any generation so far."""
        past = [each.unpack() for each in state.past]
        for place in range(self.settings.memory):
            if below(state.rng, state.populations[0].number) == 0:
                for genomes, champion in zip(past, champions, strict=True):
                    genomes[place] = champion
        return state._replace(past=tuple(map(pack, past)))

    def _reaches_goal(self, programs: Sequence[Program]) -> bool:
        if self._goal is None:
            return not checked_errors(self._errors[0](*programs)).any()
        return bool(self._goal(*programs))

    def finished(self, state: Coevolving) -> bool:
        number = state.populations[0].number
        return state.solved and number >= state.solved_at + self.settings.polish

    def doubted(self, state: Coevolving) -> Coevolving:
        return state._replace(solved=False, solved_at=0)

    def spent(self, state: Coevolving) -> dict[str, int]:
        return {"generations": state.populations[0].number}

    def validated(self, state: Coevolving, fresh: Coevolving) -> Coevolving:
        require(len(state.populations) == len(state.past) == len(self.searches), "populations")
        for place, search in enumerate(self.searches.values()):
            search.validated(state.populations[place], fresh.populations[place])
            own = pack([state.team.unpack()[place]])
            for genomes in (state.past[place], own):
                validate_genomes(genomes, search.grammar, search.own.variation.max_nodes)
        return state

    def program(self, state: Coevolving) -> Team:
        return Team(dict(zip(self.searches, self._programs(state.team.unpack()), strict=True)))

    def conclude(self, state: Coevolving, map_: Map) -> Conclusion:
        programs = list(self.program(state))
        teams = self._earlier_teams(state)
        for place, search in enumerate(self.searches.values()):
            goal = functools.partial(self._reaches_goal_in, programs, place)
            scored = search.scored_by(self._beside([programs, *teams], place), goal)
            programs[place] = scored.shortened(programs[place])
        report = Report(passed=(reached := self._reaches_goal(programs)))
        for name, errors in zip(self.searches, self._errors, strict=True):
            add_errors(report, f"errors of {name}", repr(name), checked_errors(errors(*programs)))
        return Conclusion(Team(dict(zip(self.searches, programs, strict=True))), report, reached)

    def _reaches_goal_in(self, team: Sequence[Program], place: int, program: Program) -> bool:
        return self._reaches_goal([*team[:place], program, *team[place + 1 :]])


def _champion(state: Generation) -> Array:
    return state.best if len(state.best) else state.population.genome(0)


def _in_each_team(
    errors: UsersFunction, teams: Sequence[Sequence[Program]], place: int, program: Program
) -> Array:
    found = (errors(*team[:place], program, *team[place + 1 :]) for team in teams)
    return np.concatenate(list(map(checked_errors, found)))


def _never(program: Program) -> bool:
    """One population cannot reach the goal by itself."""
    return False
