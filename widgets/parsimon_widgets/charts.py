"""Charts as SVG in the page's own colours. One takes a millisecond, so they can follow a search."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from html import escape
from typing import Self

import numpy as np
from numpy.typing import ArrayLike

from parsimon_core import Array

WIDTH, HEIGHT = 300, 190
LEFT, RIGHT, TOP, BOTTOM = 48, 290, 26, 156
MOST_POINTS = 300
COLOURS = ("#2f8ae0", "#e8842c", "#35a56b", "#d9534f", "#9b72cf", "#a8896c", "#d873b8", "#8c8c8c")


@dataclass
class Axis:
    """In logarithms, if `log`."""

    low: float
    high: float
    log: bool
    whole: bool

    @classmethod
    def over(cls, values: ArrayLike, may_log: bool = False) -> Self:
        known = np.asarray(values, float)
        known = known[np.isfinite(known)]
        low, high = (float(known.min()), float(known.max())) if len(known) else (0.0, 1.0)
        if log := may_log and low > 0 and high > 30 * low:
            low, high = math.log10(low), math.log10(high)
        margin = 0.04 * (high - low) or 0.1 * abs(high) or 1.0
        return cls(low - margin, high + margin, log, bool((known % 1 == 0).all()))

    def shares(self, values: ArrayLike) -> Array:
        with np.errstate(all="ignore"):
            values = np.log10(values) if self.log else np.asarray(values, float)
        return (values - self.low) / (self.high - self.low)

    def ticks(self) -> list[float]:
        rough = (self.high - self.low) / 5
        unit = 10.0 ** math.floor(math.log10(rough))
        step = next(unit * factor for factor in (1, 2, 5, 10) if unit * factor >= rough)
        step = max(step, 1) if self.log or self.whole else step
        counts = range(math.ceil(self.low / step), math.floor(self.high / step) + 1)
        return [10 ** (n * step) if self.log else n * step for n in counts]


class Chart:
    def __init__(self, title: str, x_label: str, x: Axis, y: Axis) -> None:
        self.title, self.x, self.y = title, x, y
        self._marks = [_text(LEFT, 14, title, "pm-heading"), _text(169, 186, x_label, "pm-middle")]
        self._legend = float(RIGHT)
        for tick in y.ticks():
            at = self.places([0], [tick])[0, 1]
            self._marks.append(f'<path class="pm-grid" d="M{LEFT} {at:.1f}H{RIGHT}"/>')
            self._marks.append(_text(LEFT - 5, at + 3, _number(tick), "pm-end"))
        for tick in x.ticks():
            self._marks.append(
                _text(self.places([tick], [1])[0, 0], 170, _number(tick), "pm-middle")
            )

    def places(self, x: ArrayLike, y: ArrayLike) -> Array:
        across, up = self.x.shares(x), self.y.shares(y)
        return np.column_stack([LEFT + across * (RIGHT - LEFT), BOTTOM - up * (BOTTOM - TOP)])

    def line(self, x: ArrayLike, y: ArrayLike, colour: str, name: str = "") -> None:
        path = " ".join(f"{a:.1f},{b:.1f}" for a, b in self._finite(x, y))
        self._marks.append(f'<polyline class="pm-curve" points="{path}" stroke="{colour}"/>')
        if name:
            key = f'<text x="{self._legend}" y="14" class="pm-end" style="fill:{colour}">'
            self._marks.append(f"{key}{escape(name)}</text>")
            self._legend -= 6.5 * len(name) + 10

    def dots(self, x: ArrayLike, y: ArrayLike, colour: str, size: float) -> None:
        path = "".join(f"M{a:.1f} {b:.1f}h0" for a, b in self._finite(x, y))
        self._marks.append(
            f'<path class="pm-dots" d="{path}" stroke="{colour}" stroke-width="{size}"/>'
        )

    def marker(self, x: float, meaning: str) -> None:
        at = self.places([x], [1])[0, 0]
        rule = f'<path class="pm-swap" d="M{at:.1f} {TOP}V{BOTTOM}"/>'
        self._marks.append(f"<g><title>{escape(meaning)}</title>{rule}</g>")

    def svg(self) -> str:
        opening = (
            f'<svg viewBox="0 0 {WIDTH} {HEIGHT}" role="img" aria-label="{escape(self.title)}">'
        )
        return f"{opening}{''.join(self._marks)}</svg>"

    def _finite(self, x: ArrayLike, y: ArrayLike) -> list[list[float]]:
        places = self.places(x, y)
        return places[np.isfinite(places).all(axis=1)].tolist()


def curves(title: str, series: Sequence[tuple[str, Sequence[dict[str, float]], str]]) -> Chart:
    """Each series is a name, a history and the column of it to draw."""
    lines = []
    for _, history, column in series:
        rows = [*history[:: len(history) // MOST_POINTS + 1], *history[-1:]]
        lines.append(np.array([(row["generation"], row[column]) for row in rows]).reshape(-1, 2).T)
    x, y = np.hstack(lines)
    chart = Chart(title, "generation", Axis.over([0, 1, *x]), Axis.over(y, may_log=True))
    for i in reversed(range(len(lines))):
        (x, y), colour = lines[i], COLOURS[i % len(COLOURS)]
        chart.line(x, y, colour, series[i][0])
        chart.dots(x[-1:], y[-1:], colour, 4)
    return chart


def front(complexity: ArrayLike, loss: ArrayLike, x_label: str) -> Chart:
    chart = Chart(
        "Loss on the front", x_label, Axis.over(complexity), Axis.over(loss, may_log=True)
    )
    chart.line(np.repeat(complexity, 2)[1:], np.repeat(loss, 2)[:-1], COLOURS[0])
    chart.dots(complexity, loss, COLOURS[0], 6)
    return chart


def fit(actual: Array, predicted: Array) -> Chart:
    """Of many rows, an even sample is drawn."""
    some = slice(None, None, len(actual) // (2 * MOST_POINTS) + 1)
    axis = Axis.over([actual[some], predicted[some]])
    chart = Chart("Predicted, on held-out rows", "actual", axis, axis)
    chart.line([axis.low, axis.high], [axis.low, axis.high], COLOURS[-1])
    chart.dots(actual[some], predicted[some], COLOURS[0] + "b0", 4)
    return chart


def _text(x: float, y: float, text: str, style: str) -> str:
    return f'<text x="{x:.1f}" y="{y:.1f}" class="{style}">{escape(text)}</text>'


def _number(value: float) -> str:
    return f"{value:.5g}".replace("e+0", "e").replace("e-0", "e-").replace("e+", "e")
