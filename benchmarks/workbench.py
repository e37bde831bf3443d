"""How fast Stop answers on 100,000 rows, and what the live plots cost, in a real kernel.

python benchmarks/workbench.py
"""

import os
import tempfile
import time
from pathlib import Path

import numpy as np

from common import friedman, header, row


def stopping(job: str, recipe: str, trials: int = 5) -> None:
    """From the click until the status says "Stopped", with the model and its front ready."""
    from parsimon_widgets import Workbench

    bench, answered, waits = Workbench(*friedman(100_000, 10), recipe=recipe), [], []
    bench.choices.job.value = job
    bench.status.observe(
        lambda change: "Stopped" in change.new and answered.append(time.perf_counter()), "value"
    )
    for trial in range(trials + 1):
        bench.step()
        bench.wait()
        bench.run()
        time.sleep(0.37 * trial)
        answered.clear()
        began = time.perf_counter()
        bench.stop()
        bench.wait()
        if trial and answered:  # the first compiles; and a search may end before the click
            waits.append(answered[0] - began)
    row(job, recipe, len(waits), *(f"{f(waits or [np.nan]):.2f}" for f in (np.median, max)))


def plotting(recipe: str, generations: int, pairs: int = 5) -> None:
    """The same seeded search with and without the live plots, in turns."""
    from parsimon_widgets import Workbench, steering

    bench, times = Workbench(*friedman(2000, 10), recipe=recipe), {True: [], False: []}
    bench.choose(max_generations=generations)
    interval, drawing = steering.REDRAW_SECONDS, []
    original = bench._draw

    def timed_draw() -> None:
        began = time.thread_time()
        original()
        run = bench.runs[-1]
        if run.steering.search and not run.steering.concluded:
            drawing.append(time.thread_time() - began)

    bench._draw = timed_draw
    bench.status.observe(lambda change: _note_end(bench, change.new, times), "value")
    shares = []
    for live in (True, *(True, False) * pairs):
        steering.REDRAW_SECONDS, bench.live = interval if live else np.inf, live
        drawing.clear()
        bench.run()
        bench.wait()
        shares += [sum(drawing) / times[live][-1]] * live
    steering.REDRAW_SECONDS = interval
    with_plots, without = np.median(times[True][1:]), np.median(times[False])
    slower, share = with_plots / without - 1, np.median(shares[1:])
    row(recipe, f"{without:.2f}", f"{with_plots:.2f}", f"{slower:.1%}", f"{share:.1%}")


def _note_end(bench, status: str, times: dict) -> None:
    if "Finished" in status and (search := bench.runs[-1].steering.search):
        times[bench.live].append(search.seconds)


def measure() -> None:
    header("job", "recipe", "stops", "median s", "worst s")
    for job, recipe in (("Formula", "auto"), ("Formula", "bcs-gp"), ("Model search", "auto")):
        stopping(job, recipe)
    print()
    header("recipe", "s without plots", "s with", "slower by", "drawing's share of the time")
    for recipe, generations in (("auto", 30), ("std-gp", 300)):
        plotting(recipe, generations)


def main() -> None:
    import nbformat
    from nbclient import NotebookClient

    code = f"import sys; sys.path.insert(0, {str(Path(__file__).resolve().parent)!r})\n"
    cell = nbformat.v4.new_code_cell(code + "import workbench; workbench.measure()")
    with tempfile.TemporaryDirectory() as folder:
        client = NotebookClient(nbformat.v4.new_notebook(cells=[cell]), timeout=None)
        client.execute(cwd=folder, env=os.environ)
    print("".join(output.get("text", "") for output in cell.outputs))


if __name__ == "__main__":
    main()
