"""The plots of one run, from its tables and its summary."""

from typing import Any

from matplotlib.figure import Figure

from evoblocks.runtime.figures.canvas import own_style
from evoblocks.runtime.figures.curves import Table, log_figures
from evoblocks.runtime.figures.economy import bids_along, busiest_agents, life_of_economy
from evoblocks.runtime.figures.front import front_figure
from evoblocks.runtime.figures.sizes import success_by_size


@own_style()
def run_figures(
    command: str, verification: dict[str, Any], log: Table, leaders: Table, economies: Table
) -> dict[str, Figure]:
    """Whatever the tables and the report hold is drawn. `command` is the run's."""
    figures, leading = log_figures(log, command), log[-1].get("economy") if log else None
    in_blocks = command == "hayek" and "sizes" not in verification  # or it is a string world
    if log and economies:
        figures["fitness"] = life_of_economy(economies, leading, in_blocks)
    if front := verification.get("front"):
        figures["front"] = front_figure(front, verification.get("target_return"))
    if leaders:
        figures["agents"] = busiest_agents(leaders, leading if economies else None)
    if by_size := verification.get("by_size"):
        figures["sizes"] = success_by_size(by_size, verification.get("mean_actions", {}), in_blocks)
    if verification.get("example", {}).get("bids"):
        figures["bids"] = bids_along(verification["example"], in_blocks)
    return figures
