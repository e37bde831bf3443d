"""The workbench: choices, the buttons that steer a run, and what it found."""

import math
import os
import threading
from pathlib import Path
from typing import Any, ClassVar
from weakref import WeakSet

import ipywidgets as w
from IPython import get_ipython

from parsimon_core import ParsimonError
from parsimon_widgets.choices import Choices
from parsimon_widgets.comparison import Comparison
from parsimon_widgets.parts import Message, button, folded, row, show, styled, tag
from parsimon_widgets.progress import Progress
from parsimon_widgets.result import Result
from parsimon_widgets.run import Run
from parsimon_widgets.sources import from_memory


class Workbench(w.VBox):
    """Choose data and a recipe, mix components, and steer a search that runs in the background.

    Without `X` it offers files, an upload and sample data; without `y`, any column of `X` can be
    the target. `recipe` is the name or the TOML path to begin with. Each button is also a method.
    """

    _open: ClassVar[WeakSet[w.VBox]] = WeakSet()

    def __init__(
        self, X: Any = None, y: Any = None, *, recipe: str | os.PathLike[str] = "auto"
    ) -> None:
        self.runs: list[Run] = []
        self.shown: Run | None = None
        self._drawing, self._cell = threading.RLock(), _cell()
        for earlier in [other for other in self._open if other._cell == self._cell]:
            earlier._halt()
        given = None if X is None else from_memory(X, y)
        self.choices = Choices(given, os.fspath(recipe), self._draw_buttons)
        self.progress, self.result = Progress(self.pick), Result(self.pick)
        self.comparison, self.message, self.status = Comparison(self.show), Message(), w.HTML()
        self.buttons = {
            "run": button("Run", self.run, icon="play", button_style="primary"),
            "pause": button("Pause", self.pause, icon="pause"),
            "step": button("Step", self.step, icon="step-forward", tooltip="One generation"),
            "stop": button("Stop", self.stop, icon="stop"),
        }
        self._export = folded("Python and recipe", self.result.export)
        self._runs = folded("Runs and studies", self.comparison)
        options = w.VBox([self.choices.data.details, self.choices.options_form])
        style = w.HTML(f"<style>{Path(__file__).with_name('style.css').read_text('utf-8')}</style>")
        super().__init__(
            [
                styled(style, "style"),
                self.choices,
                row(*self.buttons.values(), styled(self.status, "status")),
                *(self.message, self.progress, self.result),
                folded("Mix components", self.choices.mixer),
                *(folded("Table and options", options), self._export, self._runs),
            ]
        )
        styled(self, "workbench")
        self.choices.begin()
        self._open.add(self)

    @property
    def estimator(self) -> Any:
        """The fitted estimator of the run that is shown."""
        return self._ended().estimator

    @property
    def picked(self) -> Any:
        """The row of the estimator's `front_` that is picked."""
        return self.estimator.front_.iloc[self._ended().picked]

    def python(self) -> str:
        """Code that repeats the run that is shown, with its swaps, as far as it ran."""
        return self._ended().python()

    def choose(self, **mix: Any) -> None:
        """Set components and budget as the controls would, with the keywords of a recipe."""
        self.choices.mixer.update(mix)

    def run(self) -> None:
        """Begin a run, or go on with a paused one, with any changes to the mix."""
        self._go(math.inf)

    def step(self) -> None:
        self._go(1)

    def pause(self) -> None:
        if run := self._active():
            run.steering.allow(0)
        self._draw_buttons()

    def stop(self) -> None:
        if run := self._active():
            run.steering.stop()
        self._draw_buttons()

    def wait(self, timeout: float | None = None) -> bool:
        """Block until the run has paused or ended, and raise its error if it failed."""
        if not self.runs:
            return True
        settled = self.runs[-1].wait(timeout)
        if error := self.runs[-1].error:
            raise error
        return settled

    def pick(self, index: int) -> None:
        """Show this row of the front."""
        if self.shown and self.shown.has_result and index != self.shown.picked:
            self.shown.picked = range(len(self.shown.estimator.front_))[index]
            self._draw()

    def show(self, run: Run) -> None:
        """Show an earlier run, unless one is under way."""
        if not self._active():
            self.shown = run
            self._draw()

    def close(self) -> None:
        if hasattr(self, "comparison"):
            self._halt()
        super().close()

    def _halt(self) -> None:
        self.stop()
        if self.comparison.study:
            self.comparison.study.stop()

    def _ended(self) -> Run:
        if not (self.shown and self.shown.has_result):
            raise ParsimonError("No run has ended yet; stop it, or `wait()` for it.")
        self.shown.thread.join()
        return self.shown

    def _active(self) -> Run | None:
        return self.runs[-1] if self.runs and not self.runs[-1].ended else None

    def _go(self, generations: float) -> None:
        with self.message.catching():
            plan = self.choices.plan()
            if run := self._active():
                run.change_to(plan.mix())
                run.steering.allow(generations)
            else:
                self.shown = run = Run(len(self.runs) + 1, plan, self._draw, generations)
                self.runs.append(run)
                run.thread.start()
        self._draw_buttons()

    def _draw(self) -> None:
        with self._drawing:
            run = self.shown
            assert run is not None
            self._draw_buttons()
            self.progress.draw(run)
            self.result.draw(run)
            if run.error:
                self.message.report(run.error)
            elif run.ended and run not in self.comparison.runs:
                self.comparison.add(run)
            if run is self.runs[-1] and hasattr(run, "fit") and run.fit.job.data.notes:
                self.choices.data.note(run.fit.job.data.notes)
            show(self._runs, self.comparison.runs)

    def _draw_buttons(self) -> None:
        with self._drawing:
            active, ready = self._active(), self.choices.data.source and self.choices.mix
            state = active.state if active else None
            can_go = ready and state in (None, "Paused")
            usable = {"run": can_go, "step": can_go, "pause": state in ("Starting", "Running")}
            usable["stop"] = state in ("Starting", "Running", "Pausing", "Paused")
            for name, made in self.buttons.items():
                made.disabled = not usable[name]
                show(made, active or name in ("run", "step"))
            self.buttons["run"].description = "Resume" if state == "Paused" else "Run"
            self.status.value = _status(self.shown) if self.shown else ""
            self.choices.lock(bool(active))
            show(self._export, self.shown and self.shown.has_result)
            show(self._runs, self.comparison.runs)


def _status(run: Run) -> str:
    facts = [run.name]
    for last in run.history[-1:]:
        facts += [f"generation {last['generation']:,}", f"{last['evaluations']:,} evaluations"]
    if run.state == "Paused":
        facts.append("you can change the mix now")
    elif run.has_result:
        facts += [f"ended by {run.ending}"] * (run.state == "Finished") + ["logging…"] * (
            not run.ended
        )
    return f"{tag('b', run.state)} {tag('span', ' · '.join(facts), 'pm-hint')}"


def _cell() -> str | None:
    """The notebook cell that is running. Where the front end does not say, all count as one."""
    request: Any = getattr(get_ipython(), "get_parent", dict)()
    return request.get("metadata", {}).get("cellId")
