"""What each of the tools does. Imports are most of their time, so each has its own."""

import contextlib
import json
import sys
import time
from argparse import Namespace
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from evoblocks.cli.guard import MISSED, REACHED, announce_compiling, printable, say
from evoblocks.core.errors import InputError
from evoblocks.core.loading import world_in_file
from evoblocks.rules import program as tools
from evoblocks.rules.plans import search_budget
from evoblocks.rules.story import Story
from evoblocks.runtime.parallel.hosts import cores
from evoblocks.runtime.parallel.workers import Workers
from evoblocks.runtime.records.programs import load_program

USUAL_DELAY, FILM_DELAY = 0.6, 0.08  # the second is for a world's own pictures


def _load(flags: Namespace, world: object = None) -> tools.Program:
    if getattr(flags, "seed", 0) not in range(2**63):
        raise InputError(f"seed must be from 0 to {2**63 - 1:,}")
    announce_compiling(even_if_piped=False)
    blocks, semantics, gym = (getattr(flags, key, None) for key in ("blocks", "semantics", "gym"))
    return load_program(flags.program, blocks, semantics, world=world, gym=gym)


@contextlib.contextmanager
def _world(flags: Namespace) -> Iterator[object]:
    """The world that a flag names. We made it, so we close any environment in it."""
    world: Any = None if flags.world is None else world_in_file(flags.world)
    try:
        yield world
    finally:
        if hasattr(env := world.env if hasattr(world, "with_limit") else world, "action_space"):
            env.close()


def _refuse(flags: Namespace, names: str, where: str) -> None:
    for name in names.split():
        if getattr(flags, name, None) is not None and getattr(flags, name) is not False:
            raise InputError(f"--{name} would do nothing {where}")


def show(flags: Namespace) -> int:
    from evoblocks.runtime.figures.tree import tree_figure, tree_text

    with _world(flags) as world:
        written = _load(flags, world)
    if not written.TAKES_WORLD:
        _refuse(flags, "world gym", "for this kind of program")
    if written.blocks is None:
        _refuse(flags, "blocks", "for a program of any number of blocks")
    form = flags.form or ("tree" if flags.save else "rules")
    if form not in written.FORMS:
        raise InputError(f"this program is shown as {' or '.join(written.FORMS)} only")
    program = written if flags.raw else written.simplified()
    if len(program.tree or ()) < len(written.tree or ()):
        sizes = f"from {len(written.tree or ())} nodes to {len(program.tree or ())}"
        say(f"Simplified {sizes}; --raw shows it as written.")
    if form != "tree":
        _refuse(flags, "save", f"with --as {form}: it draws the tree")
        as_file = form == "sexpr" or (flags.raw and "sexpr" not in program.FORMS)
        if form == "python":
            print(program.as_python())
        else:
            print(program if as_file else program.describe())
    elif flags.save:
        from evoblocks.runtime.figures.canvas import save_figure

        save_figure(tree_figure(program.tree), _new_file(flags.save))
        print(flags.save)
    else:
        print(tree_text(program.tree))
    return REACHED


def _new_file(name: str) -> Path:
    if not Path(name).parent.is_dir():
        raise InputError(f"there is no folder {Path(name).parent}")
    return Path(name)


def verify(flags: Namespace) -> int:
    with Workers(flags.workers, flags.hosts, if_faster=True) as workers, _world(flags) as world:
        options = {key: getattr(flags, key) for key in ("up_to", "disturb", "blocks", "seed")}
        options |= {"problems": flags.problems, "domain": flags.domain, "gym": flags.gym}
        options |= _search(flags)
        report = tools.verify(_load(flags, world), **options, map_=workers.map, world=world)
    print(json.dumps(report, indent=2) if flags.json else report)
    return REACHED if report.passed else MISSED


def _search(flags: Namespace) -> dict[str, Any]:
    return {key: getattr(flags, key) for key in ("search", "max_seconds", "max_memory")}


def solve(flags: Namespace) -> int:
    program, files = _load(flags), (flags.problem, flags.domain)
    if flags.scramble is not None or flags.problem is None:
        print(*tools.solve(program, *files, scramble=flags.scramble, **_search(flags)))
        return REACHED
    plan = program.solve(*files, search_budget(**_search(flags)))
    if plan.policy_failure:
        say(printable(f"Search was needed, as the policy alone {plan.policy_failure}."))
    elif flags.search:
        say("No search was needed: the policy alone found this plan.")
    print(plan)
    return REACHED


def replay(flags: Namespace) -> int:
    if flags.step:
        _refuse(flags, "delay save", "with --step")
    if flags.problem is None:
        _refuse(flags, "domain", "without a PDDL problem")
    delay = USUAL_DELAY if flags.delay is None else flags.delay
    if not 0 <= delay <= 60:
        raise InputError("delay must be from 0 to 60 seconds")
    options = {
        key: getattr(flags, key)
        for key in ("start", "goal", "scramble", "problem", "domain", "blocks", "seed")
    }
    with _world(flags) as world:
        options |= {"world": world, "gym": flags.gym, "animated": bool(flags.save)}
        story = tools.replay(_load(flags, world), **options)
    if flags.save:
        from evoblocks.runtime.figures.animation import save_animation

        if not story.drawable:
            raise InputError("this program's world cannot be drawn: replay this without --save")
        if story.warning:
            say(story.warning)
        is_film = flags.delay is None and story.frames[0].picture is not None
        save_animation(story, _new_file(flags.save), FILM_DELAY if is_film else delay)
        print(f"{story.ending}\n{flags.save}")
    else:
        _play(story, delay, flags.step)
    return REACHED if story.solved else MISSED


def _play(story: Story, delay: float, wait: bool) -> None:
    if story.goal:
        print(printable(f"Goal, from the bottom up: {story.goal}\n"))
    for frame in story.frames:
        if scene := story.scene(frame):
            print(printable(scene))
        if frame.rule is not None:
            note = f"   [{frame.note}]" if frame.note else ""
            fired = f"rule {frame.rule + 1}: {story.rules[frame.rule]}{note}\n"
            print(printable(fired), flush=True)
            if wait:
                sys.stdin.readline()
            elif sys.stdout.isatty():
                time.sleep(delay)
    print(story.ending)


def plot(flags: Namespace) -> int:
    from evoblocks.runtime.figures.canvas import FORMATS, save_figures
    from evoblocks.runtime.figures.run import run_figures
    from evoblocks.runtime.records.folder import PLOTTED_ROWS, TABLES, RunFolder

    folder = RunFolder.find(flags.run)
    summary = folder.read_json("summary.json") if (folder.path / "summary.json").exists() else {}
    tables = [folder.table(name, PLOTTED_ROWS) for name in TABLES]
    try:
        command = folder.read_json("config.json")["command"]
        figures = run_figures(command, summary.get("verification", {}), *tables)
    except KeyError as error:
        raise InputError(f"{folder.path} is damaged: {error} is missing from its files") from None
    if not figures:
        raise InputError(f"{folder.path} has no log yet")
    print(*save_figures(figures, folder.plots, FORMATS), sep="\n")
    return REACHED


def study(flags: Namespace) -> int:
    from evoblocks.runtime.progress import Progress
    from evoblocks.runtime.study_file import read_study

    code = {key: getattr(flags, key) for key in ("world", "gym", "teacher") if getattr(flags, key)}
    settings, seeds = read_study(flags.file, code)
    runs, count = len(seeds) * len(settings), flags.workers
    if count is None and not flags.hosts:
        count = min(cores(), runs)
    from evoblocks.runtime.study import run_study

    if not flags.quiet:
        announce_compiling()
    with (
        Workers(count, flags.hosts, if_faster=True) as workers,
        Progress(flags.quiet, runs, "runs") as bar,
    ):
        result = run_study(
            settings,
            seeds,
            name=Path(flags.file).stem if flags.name is None else flags.name,
            out=flags.out,
            map_=workers.map,
            watch=lambda done, total: bar.show(done, f"{done} of {total} runs done"),
        )
    print(
        f"{result.table}\n\nRuns:  {result.folder.path / 'runs.csv'}\nPlots: {result.folder.plots}"
    )
    return REACHED
