"""python -m benchmarks [PART ...]: all the parts take about 50 minutes."""

import argparse

from benchmarks import economy, scaling, targets, teleo

PARTS = {
    "generation": teleo.generations,
    "auctions": economy.auctions,
    "start-up": scaling.start_up,
    "workers": scaling.workers,
    "tenfold": scaling.tenfold,
    "teleo": targets.teleo,
    "paper": targets.paper,
    "hayek": targets.hayek,
    "stays-up": economy.stays_up,
    "whole-process": teleo.whole_process,
    "memory": scaling.memory,
}

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("parts", nargs="*", metavar="PART", help=", ".join(PARTS))
parts = parser.parse_args().parts or list(PARTS)
if strays := set(parts) - PARTS.keys():
    parser.error(f"no such part: {', '.join(strays)}")
for part in parts:
    PARTS[part]()
