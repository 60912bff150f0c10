"""Write a problem as PDDL."""

from evoblocks.planning.pddl.model import Problem, type_text


def problem_text(problem: Problem, name: str) -> str:
    domain = problem.domain
    objects = [
        f"{item} - {type_text(kind)}"
        for item, kind in problem.objects.items()
        if item not in domain.constants
    ]
    facts = [f"({' '.join(atom)})" for atom in problem.init]
    facts += [f"(= ({' '.join(atom)}) {value:f})" for atom, value in problem.values.items()]
    return (
        f"(define (problem {name}) (:domain {domain.name})\n"
        f"  (:objects {' '.join(objects)})\n"
        f"  (:init {' '.join(facts)})\n"
        f"  (:goal (and {' '.join(literal.words for literal in problem.goal)})))\n"
    )
