"""The user's own program, from which a search for blocks begins."""

from collections.abc import Callable

from evoblocks.blocks.reading import read_blocks_program
from evoblocks.blocks.relational.language import grammar as relational_grammar
from evoblocks.blocks.relational.program import RelationalProgram
from evoblocks.blocks.searches.towers import goal_of
from evoblocks.blocks.settings import RelationalSettings, TowerSettings
from evoblocks.blocks.teleo.language import grammar
from evoblocks.blocks.teleo.program import TeleoProgram
from evoblocks.blocks.teleo.words import without_clear
from evoblocks.core.errors import InputError
from evoblocks.core.start import StartText
from evoblocks.rules.report import Evidence
from evoblocks.search.experiment import Conclusion


def fixed_start(
    settings: TowerSettings, semantics: str = "tr", max_nodes: int | None = None
) -> TeleoProgram | None:
    """The start's rules, for the run's own task. They may have been for fewer blocks."""
    if (start := settings.start_from) is None:
        return None
    read = read_blocks_program(start["text"], start["file"])
    if not isinstance(read, TeleoProgram):
        raise InputError(f"{start['file']} is a relational program: use vocabulary relational")
    if read.blocks > settings.blocks:
        raise InputError(
            f"{start['file']} is for {read.blocks} blocks, and this run for only {settings.blocks}"
        )
    codes = grammar(settings.blocks).encode(read.tree)
    if settings.vocabulary == "on":
        codes = without_clear(codes, settings.blocks)
    _refuse_long(start, len(codes), max_nodes)
    return TeleoProgram(codes, goal_of(settings), semantics, settings.unpile)


def relational_start(settings: RelationalSettings) -> RelationalProgram | None:
    if (start := settings.start_from) is None:
        return None
    read = read_blocks_program(start["text"], start["file"])
    if isinstance(read, TeleoProgram):
        if any(node.name not in relational_grammar().code for node in read.tree):
            raise InputError(
                f"{start['file']} names its blocks, but a relational program has X, Y and Z"
            )
        read = RelationalProgram(relational_grammar().encode(read.tree))
    _refuse_long(start, len(read.codes), settings.max_nodes)
    return read


def _refuse_long(start: StartText, nodes: int, max_nodes: int | None) -> None:
    if max_nodes is not None and nodes > max_nodes:
        raise InputError(
            f"{start['file']} has {nodes:,} nodes, and max_nodes is {max_nodes:,}: raise that"
        )


def no_worse(
    found: Conclusion, start: Conclusion, standing: Callable[[Conclusion], tuple[float, ...]]
) -> Conclusion:
    """The one with the higher `standing`, which is the start among equals. Its report says so."""
    improved = standing(found) > standing(start)
    chosen, solved = found if improved else start, start.report.findings["solved"]
    tally, rules = solved.text.removeprefix("Solves ").split(" ")[:3], len(start.program or ())
    text = "The search found nothing better than the program that it started from."
    if improved:
        text = f"It improves on the start, which solves {' '.join(tally)} with {rules:,} rule"
        text += "." if rules == 1 else "s."
    chosen.report.add("start", Evidence.SAMPLED, True, text, improved_on_start=improved)
    return chosen
