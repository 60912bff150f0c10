"""The public names, which `evoblocks` hands out on first use."""

from evoblocks.blocks.listed import BlocksTable
from evoblocks.core.chance import below
from evoblocks.core.errors import InputError, RunError
from evoblocks.core.stored import stored
from evoblocks.economy.selection import AuctionSelection
from evoblocks.post.economy.exchange import PostExchange
from evoblocks.post.economy.race import PostEconomy
from evoblocks.post.stacks import four_stacks
from evoblocks.post.strings import StringWorld, pop, push, top
from evoblocks.post.system import PostSystem
from evoblocks.rules.generate import generate
from evoblocks.rules.grammar import Grammar, Individual, Marker
from evoblocks.rules.own.tabular import RuleLanguage
from evoblocks.rules.own.trees import TreeLanguage
from evoblocks.rules.program import NoPlan, Program, replay, solve, verify
from evoblocks.rules.reducer import reduce_program
from evoblocks.rules.report import Report
from evoblocks.rules.trees.program import RuleList
from evoblocks.runtime.catalogue import hayek4, teleo_reactive
from evoblocks.runtime.parallel.workers import Workers
from evoblocks.runtime.records.programs import load_program, read_post, read_tr
from evoblocks.runtime.run import Run, evolve
from evoblocks.runtime.study import run_study
from evoblocks.search.experiment import Conclusion, Experiment, Step
from evoblocks.search.outcome import FAILED, GOING, SOLVED
from evoblocks.search.own.coevolution import Coevolution
from evoblocks.search.own.single import GeneticProgramming
from evoblocks.search.world import World, mean_return, random_policy, success_rate
from evoblocks.worlds.continuous import ContinuousActions
from evoblocks.worlds.own_language import Economy

__all__ = [
    "FAILED",
    "GOING",
    "SOLVED",
    "AuctionSelection",
    "BlocksTable",
    "Coevolution",
    "Conclusion",
    "ContinuousActions",
    "Economy",
    "Experiment",
    "GeneticProgramming",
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
    "RuleLanguage",
    "RuleList",
    "Run",
    "RunError",
    "Step",
    "StringWorld",
    "TreeLanguage",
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
    "reduce_program",
    "replay",
    "run_study",
    "solve",
    "stored",
    "success_rate",
    "teleo_reactive",
    "top",
    "verify",
]
