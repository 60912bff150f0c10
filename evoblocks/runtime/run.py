"""Drive an experiment: count its time, keep its log, save it, and resume it."""

import math
import time
from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, Any

from deap import tools

from evoblocks.core.deadline import within
from evoblocks.core.mapping import Map
from evoblocks.core.portable import portable
from evoblocks.rules.program import Program
from evoblocks.rules.report import Report
from evoblocks.runtime.budget import conclusion_in_time, is_over, step_in_time
from evoblocks.runtime.figures.painter import Painter
from evoblocks.runtime.interrupts import Interrupts
from evoblocks.runtime.parallel.workers import Workers
from evoblocks.runtime.progress import Progress
from evoblocks.runtime.records.files import WriteError, write_text
from evoblocks.runtime.records.folder import PLOTTED_ROWS, TABLES, RunFolder
from evoblocks.runtime.records.front import save_front
from evoblocks.runtime.resuming import with_stored_settings
from evoblocks.search.experiment import Conclusion, Experiment, Row, SearchState, Step

if TYPE_CHECKING:
    from matplotlib.figure import Figure

SAVE_SECONDS = 3.0
SUMMARY_FORMAT = 1
OUTCOMES = {
    "solved": "Reached the goal",
    "converged": "Converged",
    "stalled": "Stopped gaining",
    "budget": "Ran out of budget",
}


class Run:
    """An experiment under way. `evolve` returns one that has been run to its end.

    To own the loop, make one yourself: `while not run.over: run.step()`, and then `run.complete()`.

    Args:
        experiment: What to run.
        folder: Where `evolve` saves it. If the folder holds a checkpoint, the run resumes.

    Attributes:
        state: The experiment's state, after the latest step.
        row: The latest row of the log.
        summary: Once it is concluded, what summary.json holds. Its "verification" is a `Report`.
        front: After a run in a world with features, the best program of each size, smallest first.

    Raises:
        InputError: If the folder is in use, is damaged or holds other settings.
    """

    def __init__(self, experiment: Experiment, folder: RunFolder | None = None) -> None:
        self.experiment, self.folder = experiment, folder
        self.summary: dict[str, Any] = {}
        self.front: tuple[Program, ...] = ()
        self.row: Row = {}  # the latest
        self.seconds = 0.0
        self._first_solver: list[float] | None = None  # the effort and the seconds until it came
        self.painter: Painter | None = None
        self._unsaved: dict[str, list[Row]] = {name: [] for name in TABLES}
        self._concluded: Program | None = None
        self._saved_at = time.monotonic()
        try:
            self._open(experiment, folder)
        except BaseException:
            self.close()
            raise

    def _open(self, experiment: Experiment, folder: RunFolder | None) -> None:
        if folder is not None:
            folder.lock()
            if (folder.path / "config.json").exists():
                self.experiment = experiment = with_stored_settings(experiment, folder)
        self.config = experiment.config
        if folder is not None and folder.checkpoint.exists():
            self.state, self.seconds, self._first_solver = folder.restore(experiment.restore)
            folder.write_config(self.config)
        else:
            if folder is not None:
                folder.write_config(self.config)
            self.state = experiment.start()
            self.save()

    def __repr__(self) -> str:
        program = self.program
        parts = program is not None and repr(program), self.summary.get("verification"), self.status
        return "\n\n".join(str(part) for part in parts if part)

    @property
    def status(self) -> str:
        """How it ended, or how far it has come, in one sentence."""
        outcome, experiment = OUTCOMES.get(self.summary.get("outcome", "")), self.experiment
        how = f"{outcome} in" if outcome else "Not concluded, after"
        effort = f"{self.state.effort:,} {experiment.EFFORT}"
        return f"{how} {self.seconds:.1f} s with seed {experiment.settings.seed} ({effort})."

    @property
    def solved(self) -> bool:
        """Once the run is concluded, whether the saved program passed its check."""
        return self.summary["outcome"] == "solved" if self.summary else bool(self.state.solved)

    @property
    def converged(self) -> bool:
        """Whether it had no goal to reach, and ended because its return had stopped rising."""
        return self.summary.get("outcome") == "converged"

    @property
    def over(self) -> bool:
        return is_over(self.experiment, self.state, self.seconds)

    @property
    def program(self) -> Program | None:
        """The best program so far; simplified once `summary["checked"]`. None before a step."""
        if self._concluded is None and self.state.effort:
            return self.experiment.program(self.state)
        return self._concluded

    @property
    def logbook(self) -> tools.Logbook:
        logbook = tools.Logbook()
        logbook.extend(self._table("log"))
        logbook.header = list(dict.fromkeys(key for row in logbook for key in row))
        return logbook

    @property
    def hall_of_fame(self) -> tools.HallOfFame:
        """The best program as a DEAP tree, with the fitness that `toolbox.evaluate` gives it.

        In a search with no `evaluate`, that is the log's last `best`. The hall is empty for a
        program that is not one tree, such as a `RuleList`.
        """
        hall = tools.HallOfFame(1)
        if self.program is not None and (tree := self.program.tree):
            if evaluate := getattr(getattr(self.experiment, "toolbox", None), "evaluate", None):
                tree.fitness.values = evaluate(tree)
            elif log := self._table("log", 1):
                tree.fitness.values = (log[-1]["best"],)
            hall.update([tree])
        return hall

    def _table(self, name: str, most: int | None = None) -> list[Row]:
        return (self.folder.table(name, most) if self.folder else []) + self._unsaved[name]

    def figures(self) -> dict[str, "Figure"]:
        """The run's plots, by name. The main one is "fitness"."""
        from evoblocks.runtime.figures.run import run_figures  # slow to load

        return run_figures(*self._plotted())

    def _plotted(self) -> list[Any]:
        tables = (self._table(name, PLOTTED_ROWS) for name in TABLES)
        return [self.experiment.command, self.summary.get("verification", {}), *tables]

    def step(self, map_: Map = map) -> Row:
        """Take one whole step, however long it lasts, and return its row of the log."""
        with within(math.inf) as watch:
            step = self.experiment.advance(self.state, portable(map_))
        self.record(step, watch.seconds, self.experiment.has_solver(step.state))
        return self.row

    def record(self, step: Step | None, seconds: float, has_solver: bool) -> None:
        """A step that was dropped, which is None, leaves nothing but its seconds."""
        self.seconds += seconds
        if step is None:
            return
        if self.folder is not None and not self.row:  # it told of the run before it was resumed
            (self.folder.path / "summary.json").unlink(missing_ok=True)
        self.state, self._concluded, self.summary = step.state, None, {}
        if not step.row:
            return
        solver = self._first_solver or [int(step.row["effort"]), round(self.seconds, 3)]
        self._first_solver = solver if has_solver else None
        self.row = step.row | {"seconds": round(self.seconds, 3)}
        self._unsaved["log"].append(self.row)
        self._unsaved["leaders"] += step.leaders
        self._unsaved["economies"] += step.economies

    def save(self) -> None:
        if self.folder is not None:
            facts = {"config": self.config, "seconds": self.seconds, "solver": self._first_solver}
            self.folder.save(facts, self.state, self._unsaved)
            self._unsaved = {name: [] for name in TABLES}
            if self.row:
                self._write_program()
        self._saved_at = time.monotonic()

    def _write_program(self) -> None:
        if self.folder is not None and (program := self.program) is not None:
            write_text(self.folder.path / f"best{program.SUFFIX}", str(program))

    def complete(self, map_: Map = map, watch: Callable[["Run"], None] | None = None) -> "Run":
        """Step until it is over, then simplify and check the program, and return this run.

        A step or a check that runs well past `max_seconds` is dropped: see `summary["checked"]`.
        `watch` is called after each step. Ctrl-C and SIGTERM save first, then propagate.
        """
        try:
            with Interrupts() as interrupts:
                while not self.summary or not self.over:
                    self._train(interrupts, map_, watch)
                    with interrupts.allowed():
                        ending = conclusion_in_time(self.experiment, self.state, self.seconds, map_)
                    self.conclude(*ending)
                with interrupts.allowed():
                    self.save_plots()
        except BaseException as error:
            if not isinstance(error, WriteError) and not self.summary:
                with Interrupts():
                    self.save()
                    if self.row or not self.over:
                        self._summarise("interrupted", Report())
            raise
        finally:
            self.close()
        return self

    def _train(
        self, interrupts: Interrupts, map_: Map, watch: Callable[["Run"], None] | None
    ) -> None:
        while not self.over:
            with interrupts.allowed():
                step = step_in_time(self.experiment, self.state, self.seconds, map_)
            self.record(*step)
            if time.monotonic() - self._saved_at > SAVE_SECONDS:
                self.save()
            if watch is not None:
                watch(self)
        self.save()

    def close(self) -> None:
        """Let other processes write the run's folder, and close what the experiment has opened."""
        self.experiment.close()
        if self.folder is not None:
            self.folder.unlock()

    def conclude(self, conclusion: Conclusion, doubted: SearchState | None, seconds: float) -> None:
        """Record the outcome. With a `doubted` state the run is not over, if any budget is left."""
        if doubted is not None:
            self.state, self.seconds, self._first_solver = doubted, self.seconds + seconds, None
            self.save()
        self._concluded = conclusion.program
        self._write_program()
        self.front = getattr(conclusion.report, "front", ())
        if self.folder is not None and self.front:
            save_front(self.folder.path, conclusion.report["front"], self.front)  # type: ignore[arg-type]
        self._summarise(conclusion.outcome, conclusion.report)

    def _summarise(self, outcome: str, verification: Report) -> None:
        first = self._first_solver or [int(self.state.effort), round(self.seconds, 3)]
        effort, seconds = first if outcome == "solved" else (None, None)
        self.summary = {
            "format": SUMMARY_FORMAT,
            "command": self.experiment.command,
            "outcome": outcome,
            "seed": self.experiment.settings.seed,
            "effort": int(self.state.effort),
            "effort_unit": self.experiment.EFFORT,
            "seconds": round(self.seconds, 3),
            "solver_effort": effort,
            "solver_seconds": seconds,
            "checked": bool(verification),
            "verification": verification,
        }
        if self.folder is not None:
            self.folder.write_json("summary.json", self.summary)

    def save_plots(self) -> None:
        if self.folder is None:
            return
        if not (self.painter and self.painter.painted(self.folder.plots, *self._plotted())):
            from evoblocks.runtime.figures.canvas import save_figures

            save_figures(self.figures(), self.folder.plots)


def evolve(
    experiment: Experiment,
    *,
    name: str | None = None,
    out: str | Path = ".",
    resume: bool = False,
    workers: int | None = None,
    map_: Map | None = None,
    quiet: bool = False,
    watch: Callable[[Run], object] | None = None,
) -> Run:
    """Run an experiment to its end.

    Args:
        experiment: What to run. Its settings hold the seed and the budgets.
        name: If given, the run is saved in `out`/runs/`name` and `out`/plots/`name`.
        out: The folder for those two.
        resume: Go on from that folder if it exists.
        workers: The most SCOOP workers, by default one a core. They are used where they help.
        map_: Takes the place of those workers: `scoop.futures.map`, or an executor's `map`.
        quiet: Show no progress. It goes to standard error.
        watch: Called with the run after each step. Its `row` is the latest of the log.

    Returns:
        The concluded run, with its `program`, `solved`, `summary` and `logbook`.

    Raises:
        InputError: If the experiment cannot run, or the folder is taken, damaged or another run's.
        RunError: If the disk or the workers fail. What was saved can be resumed.
    """
    folder = None if name is None else RunFolder.named(out, name)
    experiment.check()
    progress = Progress(quiet, experiment.settings.max_seconds, "seconds")

    def after_step(run: Run) -> None:
        progress.show_row(run.row, run.seconds)
        if watch is not None:
            watch(run)

    with Workers(workers, if_faster=True) as pool, progress:
        if folder is not None and not (resume and (folder.path / "config.json").exists()):
            folder.create()
        try:
            return Run(experiment, folder).complete(map_ or pool.map, after_step)
        finally:
            experiment.close()
            if folder is not None:
                folder.unlock()
