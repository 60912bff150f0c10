"""The public names, which `evoblocks` hands out on first use."""

from evoblocks.analysis.program import NoPlan, Program, replay, solve, verify
from evoblocks.analysis.report import Report
from evoblocks.core.chance import below
from evoblocks.core.errors import InputError, RunError
from evoblocks.core.stored import stored
from evoblocks.languages.files import load_program, read_tr
from evoblocks.languages.genome.generate import generate
from evoblocks.languages.genome.grammar import Grammar, Individual, Marker
from evoblocks.languages.post.program import read_post
from evoblocks.languages.post.system import PostSystem
from evoblocks.languages.trees.program import RuleList
from evoblocks.runtime.parallel.workers import Workers
from evoblocks.runtime.run import Run, evolve
from evoblocks.runtime.study import run_study
from evoblocks.search.catalogue import hayek4, teleo_reactive
from evoblocks.search.economy.post.exchange import PostExchange
from evoblocks.search.economy.post.race import PostEconomy
from evoblocks.search.economy.selection import AuctionSelection
from evoblocks.search.economy.trees.own_world import Economy
from evoblocks.search.experiment import Conclusion, Experiment, Step
from evoblocks.worlds.outcome import FAILED, GOING, SOLVED
from evoblocks.worlds.protocol import World, mean_return, random_policy, success_rate
from evoblocks.worlds.stacks import four_stacks
from evoblocks.worlds.strings import StringWorld, pop, push, top

__all__ = [
    "FAILED",
    "GOING",
    "SOLVED",
    "AuctionSelection",
    "Conclusion",
    "Economy",
    "Experiment",
    "Grammar",
    "Individual",
    "InputError",
    "Marker",
    "NoPlan",
    "PostEconomy",
    "PostExchange",
    "PostSystem",
    "Program",
    "Report",
    "RuleList",
    "Run",
    "RunError",
    "Step",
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
    "stored",
    "success_rate",
    "teleo_reactive",
    "top",
    "verify",
]
