"""A progress bar on standard error, as an observer."""

from rich.console import Console
from rich.progress import BarColumn, Progress, TextColumn, TimeElapsedColumn

from parsimon_core import Generation, Search, hookimpl


class ProgressBar:
    """Fills as the search nears the nearest of its ends."""

    @hookimpl
    def parsimon_run_started(self, search: Search) -> None:
        self.bar = Progress(
            TextColumn("{task.description}", markup=False),
            BarColumn(20),
            TextColumn("{task.fields[status]}"),
            TimeElapsedColumn(),
            console=Console(stderr=True),
            refresh_per_second=4,
            redirect_stdout=False,
        )
        self.task = self.bar.add_task(search.recipe.settings.name, total=1, status="")
        self.done = 0.0
        self.bar.start()

    @hookimpl
    def parsimon_generation_finished(self, search: Search, generation: Generation) -> None:
        settings, row = search.recipe.settings, generation.metrics
        self.done = max(
            self.done,
            (generation.number + 1) / settings.max_generations,
            generation.seconds / settings.max_time if settings.max_time else 0,
            *(part.progress() for part in search.recipe),
        )
        status = f"generation {generation.number}  loss {row['best_loss']:.5g}"
        self.bar.update(self.task, completed=self.done, status=status)

    @hookimpl
    def parsimon_run_finished(self) -> None:
        self.bar.stop()
