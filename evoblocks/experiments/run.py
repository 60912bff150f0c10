"""Drive an experiment: count its time, keep its log, save it, and resume it."""

import time
from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, Any

from deap import tools
from numba.core import event

from evoblocks.core.errors import InputError
from evoblocks.core.interrupts import Interrupts
from evoblocks.core.mapping import Map
from evoblocks.experiments.experiment import Conclusion, Experiment, Row, Step
from evoblocks.parallel.workers import Workers
from evoblocks.records.checkpoint import FORMAT
from evoblocks.records.files import WriteError, write_text
from evoblocks.records.folder import TABLES, RunFolder

if TYPE_CHECKING:
    from matplotlib.figure import Figure

SAVE_SECONDS = 3.0


def timed_step(experiment: Experiment, state: Any, map_: Map) -> tuple[Step, float]:
    """A step and its seconds, less any spent compiling."""
    compiling: list[float] = []
    start = time.perf_counter()
    with event.install_timer("numba:compile", compiling.append):
        step = experiment.advance(state, map_)
    return step, time.perf_counter() - start - sum(compiling)


def is_over(experiment: Experiment, state: Any, seconds: float) -> bool:
    """Whether the goal is reached or a budget spent. A run takes at least one step."""
    spent = experiment.exhausted(state) or seconds >= experiment.settings.max_seconds
    return experiment.finished(state) or (spent and state.effort > 0)


class Run:
    """An experiment under way. Call `complete`, or own the loop: `while not run.over: run.step()`.

    With a folder, the run is saved as it goes; if the folder holds a checkpoint, it resumes.
    """

    def __init__(self, experiment: Experiment, folder: RunFolder | None = None) -> None:
        self.experiment, self.folder = experiment, folder
        self.config = experiment.config
        self.summary: dict[str, Any] = {}
        self.row: Row = {}  # the latest
        self.seconds = 0.0
        self._unsaved: dict[str, list[Row]] = {name: [] for name in TABLES}
        self._concluded: Any = None
        self._saved_at = time.monotonic()
        if folder is not None:
            folder.lock()
            if (folder.path / "config.json").exists():
                self._refuse_other_settings(folder)
        if folder is not None and folder.checkpoint.exists():
            self.state, self.seconds = folder.restore()
            folder.write_config(self.config)
        else:
            if folder is not None:
                folder.write_config(self.config)
            self.state = experiment.start()
            self.save()

    def _refuse_other_settings(self, folder: RunFolder) -> None:
        saved = folder.saved_config()
        for key in self.config.keys() - self.experiment.settings.BUDGETS:
            if saved.get(key) != self.config[key]:
                raise InputError(
                    f"{folder.path} has {key} = {saved.get(key)!r}; "
                    "resuming may change only the budget"
                )

    @property
    def solved(self) -> bool:
        """Once the run is concluded, whether the saved program passed its check."""
        return self.summary["outcome"] == "solved" if self.summary else bool(self.state.solved)

    @property
    def over(self) -> bool:
        return is_over(self.experiment, self.state, self.seconds)

    @property
    def program(self) -> Any:
        """The best program so far; simplified and checked once the run is concluded."""
        return self._concluded or self.experiment.program(self.state)

    @property
    def logbook(self) -> tools.Logbook:
        logbook = tools.Logbook()
        logbook.extend(self._table("log"))
        logbook.header = list(logbook[0]) if logbook else []
        return logbook

    @property
    def hall_of_fame(self) -> tools.HallOfFame:
        """The best program as a DEAP tree, with the fitness that `toolbox.evaluate` gives it.

        In a search with no `evaluate`, that is the log's last `best`. A RuleList is not one tree.
        """
        hall = tools.HallOfFame(1)
        if tree := getattr(self.program, "tree", None):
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
        from evoblocks.figures.run import PLOTTED_ROWS, run_figures  # matplotlib is slow to load

        log, leaders = self._table("log", PLOTTED_ROWS), self._table("leaders", PLOTTED_ROWS)
        return run_figures(log, leaders, self.summary.get("verification", {}))

    def step(self, map_: Map = map) -> Row:
        self.record(*timed_step(self.experiment, self.state, map_))
        return self.row

    def record(self, step: Step, seconds: float) -> None:
        if self.folder is not None and not self.row:  # it told of the run before it was resumed
            (self.folder.path / "summary.json").unlink(missing_ok=True)
        self.state, self.seconds = step.state, self.seconds + seconds
        self._concluded, self.summary = None, {}
        self.row = step.row | {"seconds": round(self.seconds, 3)}
        self._unsaved["log"].append(self.row)
        self._unsaved["leaders"] += step.leaders

    def save(self) -> None:
        if self.folder is not None:
            self.folder.save(self.config, self.seconds, self.state, self._unsaved)
            self._unsaved = {name: [] for name in TABLES}
            if self.row:
                self._write_program()
        self._saved_at = time.monotonic()

    def _write_program(self) -> None:
        if self.folder is not None and (program := self.program) is not None:
            write_text(self.folder.path / f"best{program.SUFFIX}", str(program))

    def complete(self, map_: Map = map, watch: Callable[["Run"], None] | None = None) -> "Run":
        """Step until it is over, then conclude. Ctrl-C and SIGTERM save first, then propagate."""
        try:
            with Interrupts() as interrupts:
                while not self.over:
                    with interrupts.allowed():
                        step = timed_step(self.experiment, self.state, map_)
                    self.record(*step)
                    if time.monotonic() - self._saved_at > SAVE_SECONDS:
                        self.save()
                    if watch is not None:
                        watch(self)
                self.save()
                with interrupts.allowed():
                    conclusion = self.experiment.conclude(self.state, map_)
                self.conclude(conclusion)
                with interrupts.allowed():
                    self.save_plots()
        except BaseException as error:
            if not isinstance(error, WriteError) and not self.summary:
                with Interrupts():
                    self.save()
                    if self.row or not self.over:
                        self._summarise("interrupted", {})
            raise
        finally:
            self.close()
        return self

    def close(self) -> None:
        """Let other processes write the run's folder."""
        if self.folder is not None:
            self.folder.unlock()

    def conclude(self, conclusion: Conclusion) -> None:
        self._concluded = conclusion.program
        self._write_program()
        self._summarise("solved" if conclusion.reached else "budget", conclusion.report)

    def _summarise(self, outcome: str, verification: dict[str, Any]) -> None:
        self.summary = {
            "format": FORMAT,
            "command": self.experiment.command,
            "outcome": outcome,
            "seed": self.experiment.settings.seed,
            "effort": int(self.state.effort),
            "effort_unit": self.experiment.EFFORT,
            "seconds": round(self.seconds, 3),
            "verification": verification,
        }
        if self.folder is not None:
            self.folder.write_json("summary.json", self.summary)

    def save_plots(self) -> None:
        if self.folder is not None:
            from evoblocks.figures.canvas import save_figures

            save_figures(self.figures(), self.folder.plots)


def evolve(
    experiment: Experiment,
    *,
    name: str | None = None,
    out: str | Path = ".",
    resume: bool = False,
    workers: int | None = None,
    map_: Map | None = None,
) -> Run:
    """Run an experiment to its end. With a `name`, it is saved in `out`/runs and `out`/plots.

    `resume` goes on from that folder if it exists. `map_` takes the place of SCOOP's workers.
    """
    experiment.check()
    with Workers(workers) as pool:
        folder = None
        if name is not None:
            exists = resume and Path(out, "runs", name, "config.json").exists()
            folder = RunFolder(Path(out, "runs", name)) if exists else RunFolder.create(out, name)
        try:
            return Run(experiment, folder).complete(map_ or pool.map)
        finally:
            if folder is not None:
                folder.unlock()
