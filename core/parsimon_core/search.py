"""The loop: a search is an iterator of generations."""

import secrets
import time
from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from parsimon_core.component import Problem
from parsimon_core.errors import ParsimonError
from parsimon_core.front import challengers, non_dominated
from parsimon_core.hooks import Report, plugin_manager
from parsimon_core.kinds import Objective, Representation
from parsimon_core.population import BOUNDED, EXACT, FAILED, Array, Genomes, Population
from parsimon_core.recipe import Recipe
from parsimon_core.registry import registry

CHUNK_SECONDS = 0.2  # evaluation looks for a stop request about this often
PARALLEL_CHUNK_SECONDS = 0.8  # longer, since workers wait for each other at a chunk's end
NOT_FINITE = "the loss is not finite"  # the reason where the objective gives none


@dataclass(frozen=True)
class Generation:
    number: int
    population: Population
    metrics: dict[str, float]  # its row of the history
    seconds: float


class Search:
    """One run of a recipe on a problem. Observers see it start and end as a `with` block.

    `info` is a notice board for observers: callers pin options there, and observers results.
    """

    population: Population
    front: Population
    best: Population  # the one individual that the recipe's choice favours so far
    tolerance: float

    def __init__(
        self,
        recipe: Recipe,
        problem: Problem,
        *,
        seed: int | None = None,
        n_jobs: int = 1,
        observers: Iterable[object] = (),
        info: dict[str, Any] | None = None,
    ) -> None:
        recipe.check(problem)
        self._given, self.recipe = recipe, recipe.replace(**_fresh(recipe, recipe.components))
        self.problem, self.n_jobs, self.info = problem, n_jobs, info or {}
        self.representation: Representation = self.recipe["representation"][0]
        self.objective: Objective = self.recipe["objective"][0]
        self.seed = secrets.randbits(32) if seed is None else seed
        self.rng = np.random.default_rng(self.seed)
        self.history: list[dict[str, float]] = []
        self.swaps: list[dict[str, Any]] = []
        self.evaluations = 0
        self.reserve = 0.0  # the seconds of `max_time` that preparing and concluding take
        self.failures: Counter[str] = Counter()  # reason -> count
        self.stop_reason: str | None = None
        self.stopped_at: list[int] | None = None  # generations finished, and evaluations
        self.report = Report()
        self._hook = plugin_manager([*registry().plugins, *observers]).hook
        self._chunk, self._stop_requested = 1, False
        for part in self.recipe:
            part.start(self)
        self.seconds = 0.0

    def __enter__(self) -> Self:
        seconds = self.seconds
        self._notify(self._hook.parsimon_run_started)
        self.seconds = seconds
        return self

    def __exit__(self, kind: object, error: BaseException | None, traceback: object) -> None:
        self._notify(self._hook.parsimon_run_finished, report=self.report, error=error)

    def __iter__(self) -> Iterator[Generation]:
        while not (self.history and self.stop_reason):
            evaluated, failed = self.evaluations, self.failures.total()
            if self.history:
                population = self.recipe["scheme"][0].step(self.population, self, self.rng)
            else:
                population = self._first_generation()
            for refinement in self.recipe["refinement"]:
                population = refinement.refine(population, self, self.rng)
            for control in self.recipe["bloat_control"]:
                population = control.prune(population, self, self.rng)
            self.population = self.rank(population)
            self._update_front()
            failed_share = (self.failures.total() - failed) / max(1, self.evaluations - evaluated)
            generation = self._record(failed_share)
            for rule in self.recipe["stop"]:
                self.stop(rule.reason(self))
            if len(self.history) >= self.recipe.settings.max_generations:
                self.stop("max_generations")
            self._notify(self._hook.parsimon_generation_finished, generation=generation)
            for due in self._given.settings.swaps or ():
                if due.generation == len(self.history):
                    self.swap(**due.model_extra or {})
            self.check_clock()
            yield generation

    @property
    def seconds(self) -> float:
        return time.perf_counter() - self._started

    @seconds.setter
    def seconds(self, seconds: float) -> None:
        self._started = time.perf_counter() - seconds

    def stop(self, reason: str | None = "requested") -> None:
        """End the search after the current chunk of evaluations. For the search's own thread."""
        if reason and not self.stop_reason:
            self.stop_reason, self.stopped_at = reason, [len(self.history), self.evaluations]

    def request_stop(self) -> None:
        """`stop` for other threads. It takes effect at a point that a replay can find again."""
        self._stop_requested = True

    def replay(self) -> Recipe:
        """The recipe that, with the same problem and seed, repeats this search as far as it ran."""
        swaps = [{"generation": swap["generation"], **swap["changes"]} for swap in self.swaps]
        cut = self.stop_reason in ("requested", "interrupted") or self.recipe.settings.max_time
        return self._given.replace(swaps=swaps or None, stop_at=self.stopped_at if cut else None)

    def swap(self, **changes: Any) -> None:
        """Change components or settings between generations. New components start afresh."""
        recipe = self.recipe.swapped(**changes).replace(swaps=())
        recipe.check(self.problem)
        new = _fresh(recipe, [kind for kind in recipe.components if changes.get(kind) is not None])
        for parts in new.values():
            for part in parts:
                part.start(self)
        self.recipe = recipe.replace(**new)
        plain = {k: v for k, v in recipe.to_dict().items() if changes.get(k) is not None}
        self.swaps.append(
            {"generation": len(self.history), "recipe": self.recipe.to_toml(), "changes": plain}
        )
        if self.history:
            self.tolerance = changes.get("tolerance", self.tolerance)
            self.population = self.rank(self.measured(self.population))
            self._offer(self.measured(Population.join([self.front, self.best])))

    def evaluate(
        self, genomes: Genomes, bounds: Array | None = None, *, veto: bool = True
    ) -> Population:
        """Repair and score genomes. The column `slot` gives each one's place in the input.

        Some may be missing: those that a bloat control vetoes, and those left when a stop is due.
        """
        genomes = self.representation.repair(genomes, self.rng)
        sizes = self.representation.size(genomes)
        waiting = Population(genomes, {"slot": np.arange(len(genomes)), "size": sizes})
        for control in self.recipe["bloat_control"] if veto else ():
            if len(waiting):
                waiting = waiting.take(~control.veto(waiting, self, self.rng))
        if not len(waiting) or (self.stop_reason and self.history):
            return self.population.take(slice(0)).with_columns(slot=np.arange(0))
        done: list[Population] = []
        while len(waiting) > (n := self._chunk_size()) and not (done and self.stop_reason):
            done.append(self._evaluate_chunk(waiting.take(slice(n)), bounds))
            waiting = waiting.take(slice(n, None))
        if not (done and self.stop_reason):
            done.append(self._evaluate_chunk(waiting, bounds))
        return self.measured(Population.join(done))

    def admit(self, children: Population) -> Population:
        """The children that every bloat control lets stay."""
        for control in self.recipe["bloat_control"]:
            if len(children):
                children = children.take(control.admit(children, self, self.rng))
        return children

    def rank(self, population: Population) -> Population:
        """The same individuals, with the `order` that the bloat controls give them."""
        for control in self.recipe["bloat_control"]:
            order = control.rerank(population, self, self.rng)
            population = Population(population.genomes, population.columns, order)
        return population

    def measured(self, population: Population) -> Population:
        """The same individuals, with their `complexity`."""
        measures = [m.measure(population, self.representation) for m in self.recipe["complexity"]]
        return population.with_columns(complexity=np.array(measures, float).T)

    def result(self) -> tuple[Population, int]:
        """The confirmed front, and the index in it of the individual to return."""
        front = self.objective.confirm(Population.join([self.front, self.best]))
        return front, self.recipe["choice"][0].choose(front, self)

    def _notify(self, hook: Callable[..., Any], **arguments: Any) -> None:
        try:
            hook(search=self, **arguments)
        except Exception as error:
            registry().blame(error)
            raise

    def _evaluate_chunk(self, chunk: Population, bounds: Array | None) -> Population:
        began, n = time.perf_counter(), len(chunk)
        limits = None if bounds is None else bounds[chunk["slot"]]
        answer = self.objective.evaluate(chunk.genomes, limits)
        pace = max(time.perf_counter() - began, 1e-9) / n
        self.evaluations += n
        seconds = min(
            PARALLEL_CHUNK_SECONDS if self.n_jobs > 1 else CHUNK_SECONDS, self.check_clock()
        )
        fewest = 8 * self.n_jobs - 7  # several for each worker, or the slowest holds up the rest
        self._chunk = min(max(int(seconds / pace), fewest), 16 * max(n, self._chunk))

        finite = np.isfinite(answer.loss)
        status = np.where(finite, EXACT, FAILED)
        if answer.bounded is not None:
            status[answer.bounded] = BOUNDED
        self.failures.update(answer.reasons.values())
        if unexplained := n - int(np.count_nonzero(finite)) - len(answer.reasons):
            self.failures[NOT_FINITE] += unexplained
        columns = {"loss": np.where(finite, answer.loss, np.inf), "status": status}
        if answer.genomes is not None:
            columns["size"] = self.representation.size(answer.genomes)
            chunk = Population(answer.genomes, chunk.columns)
        return chunk.with_columns(**columns, **answer.columns)

    def _chunk_size(self) -> int:
        """A replay's chunk ends exactly where the first run was stopped."""
        _, last = self.recipe.settings.stop_at or (0, 0)
        return min(self._chunk, last - self.evaluations) if last > self.evaluations else self._chunk

    def check_clock(self) -> float:
        """Stop if that was requested or the time is up, and return the seconds left."""
        if self._stop_requested:
            self.stop()
        if stop_at := self.recipe.settings.stop_at:
            self.stop("stop_at" if (len(self.history), self.evaluations) >= stop_at else None)
            return np.inf
        left = (self.recipe.settings.max_time or np.inf) - self.reserve - self.seconds
        if left <= 0:
            self.stop("max_time")
        return left

    def _first_generation(self) -> Population:
        initialiser, settings = self.recipe["initialiser"][0], self.recipe.settings

        def draw(n: int) -> Population:
            genomes = initialiser.initialise(n, self.representation, self.rng)
            return self.evaluate(genomes, veto=False)

        population = draw(settings.population_size)
        for _ in range(initialiser.redraws):
            failed = np.flatnonzero(population["status"] == FAILED)
            if len(failed) and not self.stop_reason:
                again = draw(len(failed))
                population = population.put(failed[again["slot"]], again)
        if (population["status"] == FAILED).all():
            reason = self.failures.most_common(1)[0][0].rstrip(".")
            raise ParsimonError(f"All {self.evaluations} candidates failed: {reason}.")
        given = settings.tolerance
        self.tolerance = self.objective.tolerance(population) if given is None else given
        self.front = self.best = population.take(slice(0))
        return population

    def _update_front(self) -> None:
        indices = challengers(self.front, self.population)
        if len(indices):
            reviewed = self.objective.review(self.population.take(indices))
            self._offer(Population.join([self.front, self.best, reviewed]))

    def _offer(self, candidates: Population) -> None:
        if len(candidates):
            chosen = self.recipe["choice"][0].choose(candidates, self)
            self.front, self.best = non_dominated(candidates), candidates.take([chosen])

    def _record(self, failed_share: float) -> Generation:
        loss, n = self.population.loss, len(self.population)
        row = {
            "generation": len(self.history),
            "evaluations": self.evaluations,
            "best_loss": float(self.front.loss[-1]) if len(self.front) else np.inf,
            "median_loss": float(np.partition(loss, n // 2)[n // 2]),
            "best_size": float(self.front.size[-1]) if len(self.front) else np.nan,
            "mean_size": float(self.population.size.sum()) / n,
            "failed_share": failed_share,
        }
        for part in self.recipe:
            row.update(part.metrics())
        self.history.append(row)
        return Generation(len(self.history) - 1, self.population, row, self.seconds)


def _fresh(recipe: Recipe, kinds: Iterable[str]) -> dict[str, list[Any]]:
    return {kind: [part.fresh() for part in recipe[kind]] for kind in kinds}
