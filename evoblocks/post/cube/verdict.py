"""The report on a cube program: its proof, or else why there is none and what a sample shows."""

import math

import numpy as np

from evoblocks.core.deadline import heed_deadline
from evoblocks.core.kernel import Array
from evoblocks.post.cube.geometry import Puzzle
from evoblocks.post.cube.notation import case_rule
from evoblocks.post.cube.play import attempt
from evoblocks.post.cube.proof import CubeProof, prove
from evoblocks.post.cube.scramble import names_of_turns, random_scramble
from evoblocks.rules.report import Evidence, Report, Tally

SAMPLED_SCRAMBLES = 200


def verdict(puzzle: Puzzle, rules: Array, seed: int) -> Report:
    """Only a proved program passes."""
    report = Report(cube=puzzle.side, rules=len(rules), passed=False, proved=False)
    shaped = [case_rule(rule, puzzle) for rule in rules]
    if None in shaped:
        text = (
            f"Not proved: rule {shaped.index(None) + 1} does not have the shape that the proof "
            "needs, which is (x0 CUBIE x1)(x0 PLACE x2) for a cubie that is away from its home."
        )
        report.add("proof", Evidence.PROVED, False, text)
    else:
        _add_proof(report, puzzle, prove(puzzle, filter(None, shaped)))
    if not report.passed:
        _add_sample(report, puzzle, rules, seed)
    return report


def _add_proof(report: Report, puzzle: Puzzle, proof: CubeProof) -> None:
    report["cases"] = Tally(proof.cases - len(proof.failures), proof.cases).figures
    if proof.failures:
        case = max(proof.failures, key=lambda each: each.fatal)
        text = (
            f"{'It does not solve every cube' if case.fatal else 'Not proved'}: the proof fails in "
            f"{len(proof.failures)} of its {proof.cases} cases. When the cubies before "
            f"{case.cubie} are home and it is at {case.place}, {case.cause}."
        )
        report.add("proof", Evidence.PROVED, False, text, failed_case=case._asdict())
        return
    cubes, side = math.prod(count + 1 for count in puzzle.case_counts.tolist()), puzzle.side
    text = (
        f"Proved: it solves all {cubes:,} states of the {side}x{side}x{side} cube. In each of the "
        f"{proof.cases} cases, the rules bring the next cubie home and keep the earlier ones home."
        f"\nIt takes {float(proof.mean_turns):.2f} turns on average, and {proof.most_turns} at "
        "most. A half turn counts as one turn."
    )
    report.add("proof", Evidence.PROVED, True, text, passed=True, proved=True)
    report["mean_turns"], report["most_turns"] = float(proof.mean_turns), proof.most_turns
    report["exact_mean_turns"] = str(proof.mean_turns)


def _add_sample(report: Report, puzzle: Puzzle, rules: Array, seed: int) -> None:
    generator, failures = np.random.default_rng(seed), []
    for _ in range(SAMPLED_SCRAMBLES):
        heed_deadline()
        scramble = random_scramble(generator)
        if failure := attempt(puzzle, rules, scramble).failure:
            failures.append((" ".join(names_of_turns(scramble)), failure))
    tally = Tally(SAMPLED_SCRAMBLES - len(failures), SAMPLED_SCRAMBLES)
    text = f"It solves {tally} random scrambles."
    if failures:
        report["failed_scramble"], cause = failures[0]
        text += f" It fails on this one, where {cause}:\n{report['failed_scramble']}"
    report.add("sample", Evidence.SAMPLED, tally.flawless, text, sample=tally.figures)
