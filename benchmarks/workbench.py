"""How fast Stop answers on 100,000 rows, and what the live plots cost, in a real kernel.

python benchmarks/workbench.py [stop] [plots]
"""

import sys
import tempfile
import time
from pathlib import Path

import nbformat
import numpy as np
from nbclient import NotebookClient

from common import friedman, header, row
from parsimon_widgets import Workbench, steering


def clocks() -> np.ndarray:
    return np.array([time.perf_counter(), time.process_time()])


def noting(bench: Workbench, word: str) -> list[np.ndarray]:
    """Collects the clocks whenever the status begins to say this."""
    noted = []

    def note(change) -> None:
        if word in change.new and word not in change.old:
            noted.append(clocks())

    bench.status.observe(note, "value")
    return noted


def stopping(job: str, recipe: str, trials: int = 4) -> None:
    """From the click until the status says "Stopped", by when the model and its front exist."""
    bench, waits = Workbench(*friedman(100_000, 10), recipe=recipe), []
    bench.choices.job.value = job
    bench.choose(stop=[], max_generations=10**6)
    answers = noting(bench, "Stopped")
    for trial in range(trials + 1):
        bench.step()
        bench.wait()
        bench.run()
        time.sleep(0.43 * trial)
        answers.clear()
        began = clocks()
        bench.stop()
        bench.wait()
        waits += [answer - began for answer in answers if trial]  # the first one warms up
    figures = [*np.median(waits, axis=0), *np.max(waits, axis=0)] if waits else [np.nan] * 4
    row(job, recipe, len(waits), *(f"{figure:.2f}" for figure in figures))


def plotting(recipe: str, generations: int, pairs: int = 7) -> None:
    """The same seeded search with and without the live plots, in turns."""
    bench = Workbench(*friedman(2000, 10), recipe=recipe)
    bench.choose(stop=[], max_generations=generations)
    starts, ends, times = noting(bench, "Running"), noting(bench, "Finished"), []
    usual, frames, draw = steering.REDRAW_SECONDS, [], bench._draw

    def timed_draw() -> None:
        began = time.thread_time()
        draw()
        if not bench.runs[-1].steering.concluded:
            frames[-1] += time.thread_time() - began

    bench._draw = timed_draw
    for steering.REDRAW_SECONDS in (usual, *(np.inf, usual) * pairs):
        frames.append(0.0)
        bench.run()
        bench.wait()
        times.append(ends[-1] - starts[-1])
    without, live = np.median(times[1::2], axis=0), np.median(times[2::2], axis=0)
    costs = (f"{share:.1%}" for share in (*(live / without - 1), np.median(frames[2::2]) / live[0]))
    row(recipe, f"{without[0]:.2f}", *costs)


def measure(parts: list[str]) -> None:
    if "stop" in parts:
        header("job", "recipe", "stops", "median s", "median CPU s", "worst s", "worst CPU s")
        for case in (("Formula", "auto"), ("Formula", "bcs-gp"), ("Model search", "auto")):
            stopping(*case)
    if "plots" in parts:
        header(
            "recipe", "s without plots", "slower by", "in CPU time", "drawing's share of the run"
        )
        for recipe, generations in (("auto", 25), ("std-gp", 100)):
            plotting(recipe, generations)


def main(parts: list[str]) -> None:
    code = f"import sys; sys.path.insert(0, {str(Path(__file__).resolve().parent)!r})\n"
    cell = nbformat.v4.new_code_cell(f"{code}import workbench; workbench.measure({parts})")
    with tempfile.TemporaryDirectory() as folder:
        NotebookClient(nbformat.v4.new_notebook(cells=[cell]), timeout=None).execute(cwd=folder)
    print("".join(output.get("text", "") for output in cell.outputs))


if __name__ == "__main__":
    main(sys.argv[1:] or ["stop", "plots"])
