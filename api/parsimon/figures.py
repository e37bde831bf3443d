"""A run's figures as SVG. Every tracked fit draws them, and matplotlib would cost 0.1 s."""

from collections.abc import Callable
from pathlib import Path

import numpy as np
from numpy.typing import ArrayLike

from parsimon_core import Search

LEFT, TOP, WIDTH, HEIGHT = 90, 20, 480, 260


def figures(search: Search) -> dict[str, Callable[[Path], object]]:
    """None of them shows a row of the data."""

    def curve(path: Path) -> None:
        loss = [row["best_loss"] for row in search.history]
        path.write_text(line_chart(range(len(loss)), loss, "generation", "best loss"))

    def front(path: Path) -> None:
        members = search.front
        path.write_text(line_chart(members.complexity[:, 0], members.loss, "complexity", "loss"))

    return {"history.svg": curve, "front.svg": front}


def line_chart(x: ArrayLike, y: ArrayLike, x_label: str, y_label: str) -> str:
    points = np.array([x, y], float).T
    points = points[np.isfinite(points).all(axis=1)]
    low, high = (points.min(axis=0), points.max(axis=0)) if len(points) else np.zeros((2, 2))
    places = (points - low) / np.where(high > low, high - low, 1) * [WIDTH, -HEIGHT] + [0, HEIGHT]
    line = " ".join(f"{a:.1f},{b:.1f}" for a, b in places.tolist())
    ticks = "".join(
        f'<path d="M0 {HEIGHT * (1 - t)}H{WIDTH}" stroke="#ddd"/>'
        f'<text x="-8" y="{HEIGHT * (1 - t) + 4}" text-anchor="end">{value[1]:.4g}</text>'
        f'<text x="{WIDTH * t}" y="{HEIGHT + 20}">{value[0]:.4g}</text>'
        for t in (0, 0.25, 0.5, 0.75, 1)
        for value in [low + t * (high - low)]
    )
    return (
        '<svg xmlns="http://www.w3.org/2000/svg" width="600" height="330" font-family="sans-serif" '
        'font-size="12" text-anchor="middle"><rect width="600" height="330" fill="#fff"/>'
        '<marker id="dot" refX="2" refY="2" markerWidth="4" markerHeight="4">'
        '<circle cx="2" cy="2" r="1.5" fill="#1f77b4"/></marker>'
        f'<g transform="translate({LEFT} {TOP})">{ticks}'
        f'<polyline points="{line}" fill="none" stroke="#1f77b4" stroke-width="1.5" '
        'style="marker: url(#dot)"/>'
        f'<text x="{WIDTH / 2}" y="{HEIGHT + 40}">{x_label}</text>'
        f'<text transform="translate(-76 {HEIGHT / 2}) rotate(-90)">{y_label}</text></g></svg>'
    )
