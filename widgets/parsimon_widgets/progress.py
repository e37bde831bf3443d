"""The curves and the front of a run, as it goes."""

from collections.abc import Callable
from functools import partial
from typing import Any

import ipywidgets as w

from parsimon_widgets import charts
from parsimon_widgets.parts import button, refill, show, styled, tag
from parsimon_widgets.run import Run


class Progress(w.VBox):
    """When the run has ended, each point of the front is a button that calls `pick`."""

    def __init__(self, pick: Callable[[int], None]) -> None:
        self._pick = pick
        self.loss, self.size, self.front, self.swaps = (w.HTML() for _ in range(4))
        self.points = styled(w.Box(), "points")
        front = styled(w.Box([self.front, self.points]), "front")
        super().__init__([styled(w.Box([self.loss, self.size, front]), "charts"), self.swaps])
        show(self, False)

    def draw(self, run: Run) -> None:
        history, search = run.history, run.steering.search
        show(self, history)
        if not history:
            return
        losses = [(name, history, f"{name}_loss") for name in ("best", "validation")]
        loss = charts.curves("Loss", [series for series in losses if series[2] in history[0]])
        size = charts.curves("Size", [(name, history, f"{name}_size") for name in ("best", "mean")])
        lines = [swap_in_words(swap) for swap in run.swaps]
        for swap, line in zip(run.swaps, lines, strict=True):
            for chart in (loss, size):
                chart.marker(swap["generation"] - 1, line)
        self.loss.value, self.size.value = loss.svg(), size.svg()
        self.swaps.value = "<br>".join(tag("span", line, "pm-hint") for line in lines)
        if run.has_result:
            self._draw_result(run)
        elif search:
            front, measure = search.front, search.recipe["complexity"][0].name
            self.front.value = charts.front(front.complexity[:, 0], front.loss, measure).svg()
            refill(self.points, [])

    def _draw_result(self, run: Run) -> None:
        size, loss = (run.estimator.front_[name].to_numpy(float) for name in ("size", "loss"))
        chart = charts.front(size, loss, "size (click a point)")
        points = []
        for i, (x, y) in enumerate(chart.places(size, loss) / [charts.WIDTH, charts.HEIGHT]):
            point = button(
                "", partial(self._pick, i), tooltip=f"size {size[i]:g}, loss {loss[i]:.4g}"
            )
            point.layout.left, point.layout.top = f"{x:.2%}", f"{y:.2%}"
            points.append(styled(point, "point", *["picked"] * (i == run.picked)))
        self.front.value = chart.svg()
        refill(self.points, points)


def changes_in_words(changes: dict[str, Any]) -> str:
    return "; ".join(f"{key} = {_in_words(value)}" for key, value in changes.items())


def swap_in_words(swap: dict[str, Any]) -> str:
    return f"From generation {swap['generation']}: {changes_in_words(swap['changes'])}"


def _in_words(value: Any) -> str:
    if isinstance(value, list):
        return ", ".join(map(_in_words, value)) or "none"
    if not isinstance(value, dict):
        return str(value)
    given = ", ".join(f"{name}={item}" for name, item in value.items() if name != "name")
    return f"{value['name']}({given})" if given else value["name"]
