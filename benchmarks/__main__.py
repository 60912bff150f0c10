"""python -m benchmarks [PART ...]: all the parts take about two hours."""

import argparse

from benchmarks import economy, no_goal, peers, policies, scaling, string_worlds, targets, teleo

PARTS = {
    "generation": teleo.generations,
    "auctions": economy.auctions,
    "start-up": scaling.start_up,
    "workers": scaling.workers,
    "two-workers": scaling.two_workers,
    "tenfold": scaling.tenfold,
    "teleo": targets.teleo,
    "paper": targets.paper,
    "hayek": targets.hayek,
    "stays-up": economy.stays_up,
    "policies": policies.targets,
    "no-goal": no_goal.grades,
    "string-worlds": string_worlds.string_worlds,
    "own-share": policies.own_share,
    "whole-process": teleo.whole_process,
    "memory": scaling.memory,
}
ON_REQUEST = {"peers": peers.peers, "untuned": policies.untuned}  # these need other packages

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("parts", nargs="*", metavar="PART", help=", ".join(PARTS | ON_REQUEST))
parts = parser.parse_args().parts or list(PARTS)
if strays := set(parts) - PARTS.keys() - ON_REQUEST.keys():
    parser.error(f"no such part: {', '.join(strays)}")
for part in parts:
    (PARTS | ON_REQUEST)[part]()
