"""python -m benchmarks.new_domains DIR: write two PDDL domains that nothing was tuned on.

Each gets a folder in DIR for `benchmarks.domains`, with 20 small problems and 30 large tests.
"""

import argparse
import random
from pathlib import Path

WORKSHOP = """; Products are trees of parts. The machine holds one tool, and a change is dear.
(define (domain workshop)
  (:requirements :strips :typing :action-costs)
  (:types part tool)
  (:predicates (raw ?p - part) (made-of ?whole ?left ?right - part) (needs ?p - part ?t - tool)
               (unmade ?p - part) (ready ?p - part) (shipped ?p - part) (fitted ?t - tool))
  (:functions (total-cost) (price ?p - part))
  (:action change :parameters (?old ?new - tool) :precondition (fitted ?old)
    :effect (and (not (fitted ?old)) (fitted ?new) (increase (total-cost) 3)))
  (:action buy :parameters (?p - part) :precondition (and (raw ?p) (unmade ?p))
    :effect (and (not (unmade ?p)) (ready ?p) (increase (total-cost) (price ?p))))
  (:action cut :parameters (?p - part ?t - tool)
    :precondition (and (raw ?p) (unmade ?p) (needs ?p ?t) (fitted ?t))
    :effect (and (not (unmade ?p)) (ready ?p) (increase (total-cost) 1)))
  (:action join :parameters (?whole ?left ?right - part ?t - tool)
    :precondition (and (made-of ?whole ?left ?right) (ready ?left) (ready ?right)
                       (needs ?whole ?t) (fitted ?t))
    :effect (and (not (ready ?left)) (not (ready ?right)) (not (unmade ?whole)) (ready ?whole)
                 (increase (total-cost) 1)))
  (:action ship :parameters (?p - part) :precondition (ready ?p)
    :effect (and (not (ready ?p)) (shipped ?p) (increase (total-cost) 1))))
"""
SERVERS = """; Every host must be patched, which it can be only while it runs no service.
; At the end, each service is back on the host where it began.
(define (domain servers)
  (:requirements :strips :typing :negative-preconditions :equality)
  (:types host service count)
  (:constants none - count)
  (:predicates (runs ?s - service ?h - host) (load ?h - host ?n - count) (next ?n ?m - count)
               (online ?h - host) (patched ?h - host))
  (:action migrate :parameters (?s - service ?from ?to - host ?less ?had ?has ?more - count)
    :precondition (and (runs ?s ?from) (online ?to) (not (= ?from ?to))
                       (load ?from ?had) (next ?less ?had) (load ?to ?has) (next ?has ?more))
    :effect (and (not (runs ?s ?from)) (runs ?s ?to) (not (load ?from ?had)) (load ?from ?less)
                 (not (load ?to ?has)) (load ?to ?more)))
  (:action stop :parameters (?h - host) :precondition (and (online ?h) (load ?h none))
    :effect (not (online ?h)))
  (:action patch :parameters (?h - host) :precondition (not (online ?h)) :effect (patched ?h))
  (:action boot :parameters (?h - host) :precondition (not (online ?h)) :effect (online ?h)))
"""


def workshop(size, chance):
    """`size` raw parts, which are joined at random into a few products."""
    tools = [f"t{n}" for n in range(2 + size // 12)]
    parts = [f"p{n}" for n in range(size)]
    start = [f"(raw {part}) (= (price {part}) {chance.randint(5, 12)})" for part in parts]
    products = list(parts)
    for _ in range(size - chance.randint(1, 1 + size // 4)):
        left, right = (products.pop(chance.randrange(len(products))) for _ in range(2))
        parts.append(whole := f"p{len(parts)}")
        products.append(whole)
        start.append(f"(made-of {whole} {left} {right})")
    start += [f"(unmade {part}) (needs {part} {chance.choice(tools)})" for part in parts]
    chance.shuffle(parts)
    objects = [*parts, "- part", *tools, "- tool"]
    return objects, [*start, "(fitted t0)"], [f"(shipped {part})" for part in products]


def servers(size, chance):
    """`size` hosts, with enough room on the others to empty any one."""
    hosts, room = [f"h{n}" for n in range(size)], chance.randint(2, 3 if size < 10 else 6)
    counts = ["none", *(f"n{n}" for n in range(1, room + 1))]
    places = chance.sample(hosts * room, chance.randint(size // 2, (size - 1) * room * 3 // 4))
    runs = [f"(runs s{number} {host})" for number, host in enumerate(places)]
    start = [f"(online {host}) (load {host} {counts[places.count(host)]})" for host in hosts]
    start += map("(next {} {})".format, counts, counts[1:])
    services = [f"s{number}" for number in range(len(places))]
    objects = [*hosts, "- host", *services, "- service", *counts[1:], "- count"]
    return objects, start + runs, runs + [f"(patched {host}) (online {host})" for host in hosts]


DOMAINS = {
    workshop: (WORKSHOP, range(2, 7), range(20, 200, 6)),
    servers: (SERVERS, range(2, 6), range(10, 70, 2)),
}


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("dir", type=Path)
    top = parser.parse_args().dir
    for draw, (domain, small, large) in DOMAINS.items():
        folder, chance = top / draw.__name__, random.Random(0)
        for part, sizes in (
            ("training", sorted([*small] * (20 // len(small)))),
            ("testing", large),
        ):
            (folder / part).mkdir(parents=True, exist_ok=True)
            for number, size in enumerate(sizes, 1):
                objects, start, goal = map(" ".join, draw(size, chance))
                (folder / part / f"p{number:02}.pddl").write_text(
                    f"(define (problem p{number}) (:domain {draw.__name__})\n"
                    f" (:objects {objects})\n (:init {start})\n (:goal (and {goal})))\n"
                )
        (folder / "domain.pddl").write_text(domain)


if __name__ == "__main__":
    main()
