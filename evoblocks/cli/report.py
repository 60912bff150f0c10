"""Programs, and what checks found, in words."""

import textwrap
from collections.abc import Iterator
from typing import Any

Report = dict[str, Any]


def program_text(program: Any) -> str:
    lines = program.lines()
    if not lines:
        return "(no rules)"
    if program.SUFFIX == ".tr":
        return "\n".join(f"{number:3}. {line}" for number, line in enumerate(lines, 1))
    from evoblocks.post.cleaning import cleaned
    from evoblocks.post.explain import explain

    program = cleaned(program)
    words = explain(program)
    return "\n".join(
        f"{number:3}. {line}"
        + "".join("\n" + textwrap.indent(each, " " * 7) for each in words[number - 1 : number])
        for number, line in enumerate(program.lines(), 1)
    )


def findings_text(report: Report) -> str:
    kind = _post if "colours" in report else _teleo if "semantics" in report else _relational
    return "\n".join([*kind(report), *_disturbed(report)])


def _share(counts: Report) -> str:
    return f"{counts['solved']:,} of {counts['total']:,}"


def _teleo(report: Report) -> Iterator[str]:
    if "training" in report:
        yield f"Solves {_share(report['training'])} training cases."
    where = f"of {report['blocks']} blocks, under {report['semantics']} semantics"
    counts = report.get("exhaustive") or report["sampled"]
    if "exhaustive" in report:
        yield f"Solves {_share(counts)} states {where}: all states were checked."
        if counts["solved"]:
            yield (
                f"Takes {report['moves']:,} moves on those, where the fewest possible is "
                f"{report['fewest_moves']:,}; optimal from {report['optimal']:,}."
            )
    else:
        yield f"Solves {_share(counts)} sampled states {where}: there are too many to check all."
    if "regression" in report and counts["solved"]:
        yield f"Has the regression property from {report['regression']:,} of {counts['total']:,}."
    if "smallest_failure" in report:
        yield f"Smallest failing case (towers from the bottom up): {report['smallest_failure']}"


def _post(report: Report) -> Iterator[str]:
    sizes = report["exhaustive"]["sizes"]
    solves = f"Solves {_share(report['exhaustive'])} instances of 1 to {len(sizes)} blocks"
    if "gave_up_on" in report:
        yield f"{solves} that were decided. The matcher gave up on {report['gave_up_on']}."
    else:
        yield f"{solves} in {report['colours']} colours: all were checked, with no action limit."
    if report["exhaustive"]["solved"] < report["exhaustive"]["total"]:
        yield from (f"  size {size}: {_share(counts)}" for size, counts in sizes.items())
    largest = {size: counts for size, counts in report.get("by_size", {}).items() if size == "1000"}
    for size, counts in (report.get("sampled", {}) | largest).items():
        pace = f", at {counts['actions_per_block']:.2f} actions a block" if counts["solved"] else ""
        if counts["total"]:
            yield f"Solves {_share(counts)} random ones of {size} blocks in the action limit{pace}."
        if counts["undecided"]:
            yield f"The matcher gave up on {counts['undecided']:,} random ones of {size} blocks."
    if "cause" in report:
        lead = "Refuted. " if "proof" in report else ""
        yield f"{lead}Smallest failing case found: {report['smallest_failure']} {report['cause']}."
    elif "argument" in report:
        order = "n" if report["degree"] == 1 else f"n^{report['degree']}"
        yield f"\nProved universal: any size, any number of colours, in O({order}) actions."
        for line in report["argument"]:
            margin = len(line) - len(line.lstrip("- "))
            yield textwrap.fill(line, 100, subsequent_indent=" " * margin)
    elif "doubt" in report:
        yield f"Undecided: no failing instance was found, but {report['doubt']}."
    elif not report["decided"]:
        yield "Could not decide: the matcher's work limit was reached."
    if "economy" in report:
        yield "\n" + _take_off(report["economy"])


def _take_off(economy: Report) -> str:
    score = f"a sampled score of {economy['sampled_score']:.1f}"
    if economy["took_off"]:
        return (
            f"The economy took off: with creation off, its {economy['agents']} agents have {score}"
            " over sizes 1 to 158."
        )
    return f"The economy did not take off: it has {score}, where the goal is 150."


def _relational(report: Report) -> Iterator[str]:
    counts = report["exhaustive"]
    sizes = f"1 to {counts['up_to']} blocks"
    yield f"Solves {_share(counts)} pairs of start and goal of {sizes}: all were checked."
    for size, counts in report["sampled"].items():
        pace = (
            f", at {counts['moves'] / counts['solved'] / int(size):.2f} moves a block"
            if counts["solved"]
            else ""
        )
        yield f"Solves {_share(counts)} random problems of {size} blocks{pace}."
    if not report["decided"]:
        yield "Could not decide some: the work limit was reached."
    if failure := report.get("smallest_failure"):
        start, goal = (textwrap.shorten(failure[key], 200) for key in ("start", "goal"))
        yield f"Smallest failing case: from {start} to {goal}, the program {failure['cause']}."


def _disturbed(report: Report) -> Iterator[str]:
    if found := report.get("disturbed"):
        yield f"With an opponent who moves a block in {found['probability']:.0%} of ticks:"
        for key, who in (("program", "the program"), ("fixed_plan", "a fixed plan")):
            extra = found[key]["extra_moves"]
            cost = "" if extra is None else f", with {extra:+.2f} moves on average"
            share = f"{found[key]['solved']:,} of {found['trials']:,}"
            yield f"  {who} reaches the goal in {share} trials{cost}"
