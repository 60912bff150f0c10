"""The public names, which `evoblocks` hands out on first use."""

from evoblocks.core.chance import below
from evoblocks.core.errors import InputError, RunError
from evoblocks.economy.agents import RuleList
from evoblocks.economy.selection import AuctionSelection
from evoblocks.economy.world import World, mean_return, random_policy, success_rate
from evoblocks.experiments.catalogue import hayek4, teleo_reactive
from evoblocks.experiments.economy import Economy
from evoblocks.experiments.race import PostEconomy
from evoblocks.experiments.run import Run, evolve
from evoblocks.experiments.study import run_study
from evoblocks.genome.generate import generate
from evoblocks.genome.grammar import Grammar, Individual, Marker
from evoblocks.parallel.workers import Workers
from evoblocks.post.program import read_post
from evoblocks.post.system import PostSystem
from evoblocks.post.venue import PostExchange
from evoblocks.programs.load import load_program, read_tr
from evoblocks.programs.replay import replay
from evoblocks.programs.solve import NoPlan, solve
from evoblocks.programs.verify import verify
from evoblocks.worlds.outcome import FAILED, GOING, SOLVED
from evoblocks.worlds.stacks import four_stacks
from evoblocks.worlds.strings import StringWorld, pop, push, top

__all__ = [
    "FAILED",
    "GOING",
    "SOLVED",
    "AuctionSelection",
    "Economy",
    "Grammar",
    "Individual",
    "InputError",
    "Marker",
    "NoPlan",
    "PostEconomy",
    "PostExchange",
    "PostSystem",
    "RuleList",
    "Run",
    "RunError",
    "StringWorld",
    "Workers",
    "World",
    "below",
    "evolve",
    "four_stacks",
    "generate",
    "hayek4",
    "load_program",
    "mean_return",
    "pop",
    "push",
    "random_policy",
    "read_post",
    "read_tr",
    "replay",
    "run_study",
    "solve",
    "success_rate",
    "teleo_reactive",
    "top",
    "verify",
]
