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
    if report["decided"] or "sampled" in report:
        yield (
            f"Solves {_share(report['exhaustive'])} instances of 1 to {len(sizes)} blocks in "
            f"{report['colours']} colours: all were checked, with no action limit."
        )
        if "smallest_failure" in report:
            yield from (f"  size {size}: {_share(counts)}" for size, counts in sizes.items())
    largest = {size: counts for size, counts in report.get("by_size", {}).items() if size == "1000"}
    for size, counts in (report.get("sampled", {}) | largest).items():
        pace = f", at {counts['actions_per_block']:.2f} actions a block" if counts["solved"] else ""
        yield f"Solves {_share(counts)} random ones of {size} blocks in the action limit{pace}."
    if not report["decided"]:
        where = "" if "sampled" in report else f" on {report['smallest_failure']}"
        yield f"Could not decide: the matcher's work limit was reached{where}."
    elif "smallest_failure" in report:
        yield f"Smallest failing case: {report['smallest_failure']} {report['cause']}."
    if report["certified"]:
        yield "Certified universal. That is evidence, not proof."
    elif "sampled" in report:
        yield "Not certified."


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
