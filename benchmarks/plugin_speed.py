"""How much of its speed a search keeps with a selection in plain numpy.

python benchmarks/plugin_speed.py

Another selection breeds other trees, which take another time. So the plugin's run is compared with
the very same run, in which its answers are played back at no cost and without the plugin guard.
"""

import time
from typing import Annotated

import numpy as np
from pydantic import Field

import parsimon
from common import friedman, header, row

ANSWERS: list[np.ndarray] = []
STATES: list[dict] = []


class Truncation(parsimon.Selection):
    share: Annotated[float, Field(gt=0, le=1)] = 0.3

    def select(self, population, n, rng):
        best = population.order[: max(1, int(self.share * len(population)))]
        return rng.choice(best, n)


class Recording(Truncation):
    def select(self, population, n, rng):
        ANSWERS.append(super().select(population, n, rng))
        STATES.append(rng.bit_generator.state)
        return ANSWERS[-1]


class Playback(parsimon.Selection):
    def select(self, population, n, rng):
        turn = self.state["turn"] = self.state.get("turn", -1) + 1
        rng.bit_generator.state = STATES[turn]
        return ANSWERS[turn]


Playback.select = Playback.select.__wrapped__


def compare(recipe: str, rows: int, generations: int) -> None:
    X, y = friedman(rows, 10)

    def fit(selection) -> tuple[float, parsimon.SymbolicRegressor]:
        options = {"max_generations": generations, "random_state": 0, "tracking": False}
        model = parsimon.SymbolicRegressor(recipe=recipe, selection=selection, **options)
        began = time.process_time()
        model.fit(X, y)
        return time.process_time() - began, model

    ANSWERS.clear(), STATES.clear()
    assert fit(Recording)[1].history_.equals(fit(Playback)[1].history_)
    turns = [[fit(s) for s in (Truncation, Playback, "tournament")] for _ in range(9)]
    speeds = np.median([[model.n_evaluations_ / s for s, model in turn] for turn in turns], axis=0)
    row(recipe, rows, f"{speeds[0]:,.0f}", *(f"{speeds[0] / other:.0%}" for other in speeds[1:]))


if __name__ == "__main__":
    header("recipe", "rows", "evaluations/s", "of the same run, selecting free", "of tournament's")
    for case in (("std-gp", 100, 100), ("std-gp", 2000, 60), ("ehd-gp", 2000, 12)):
        compare(*case)
