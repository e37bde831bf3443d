"""How well an estimator predicts with some features and hyperparameters."""

import math
from collections.abc import Callable, Iterator
from contextlib import suppress
from functools import partial
from typing import Annotated, Any, NamedTuple, TypedDict, cast

import numpy as np
from numpy.random import Generator
from pydantic import Field

from parsimon_core import Array, Evaluation, Objective, Population, Search
from parsimon_core.front import non_dominated
from parsimon_plugins.vectors.problem import ModelProblem
from parsimon_plugins.vectors.racing import Race, races
from parsimon_plugins.vectors.representation import Candidate, Vectors
from parsimon_plugins.workers import Failure, Workers, one_thread

UNDEFINED = "the score is not finite on a fold, which may have too few rows"


class Trial(TypedDict):
    """What is known about one candidate, as JSON values."""

    genes: list[float]  # those of its parameters
    generation: int  # in which it was first tried
    scores: list[float]  # on the folds so far
    inner: list[float]
    failure: str | None  # why the next fold has no score


class Task(NamedTuple):
    candidate: Candidate
    trial: Trial
    race: Race | None


class CrossValidation(Objective):
    """Minus the mean score over the folds. No candidate is fitted twice on a fold.

    Given bounds, it drops hopeless candidates after a few folds. The verdict is read from the
    scores in order, so it is the same whether they were fitted, remembered or found by a shortcut.
    """

    name = "cross_validation"
    needs = frozenset({"an estimator", "vectors"})
    offers = frozenset({"fitted models", "cases"})
    uses = frozenset({"model"})

    standard_errors: Annotated[float, Field(ge=0)] = 0.1
    """The default tolerance, in standard errors over the folds of the first generation's best."""

    def start(self, search: Search) -> None:
        self._search, self._vectors = search, cast(Vectors, search.representation)
        self._problem = problem = cast(ModelProblem, search.problem)
        with one_thread():
            shortcut = problem.family.fast_scorer(problem) if problem.family else None
        heavy = getattr(shortcut, "heavy", False)
        self._light = None if heavy else shortcut
        self._workers = Workers(partial(_run, problem, shortcut if heavy else None), search.n_jobs)
        self._approximate = getattr(shortcut, "approximate", False)
        self._confirmed: dict[str, Trial] = {}
        self.state["trials"] = {}

    def evaluate(self, genomes: Array, bounds: Array | None) -> Evaluation:
        search, trials, folds = self._search, self.state["trials"], len(self._problem.folds)
        entered: list[Race | None] = [None] * len(genomes)
        if bounds is not None and search.history and len(search.front):
            entered = [*races(search.front, self._vectors.size(genomes), bounds)]
        keys = self._keys(genomes)
        tasks: dict[str, Task] = {}
        for key, genome, race in zip(keys, genomes, entered, strict=True):
            if key not in trials:
                trials[key] = self._new_trial(genome)
            waiting = tasks[key].race if key in tasks else None
            easier = key not in tasks or (waiting and (not race or race.bound > waiting.bound))
            if easier and not _is_settled(trials[key], race, folds):
                tasks[key] = Task(self._vectors.decode(genome), trials[key], race)
        trials.update(self._complete(tasks))
        found = _evaluation([trials[key] for key in keys], entered, folds)
        whole = self._vectors.masks(genomes).all(axis=1) & np.isfinite(
            found.columns["scores"][:, 0]
        )
        lowest = self.state.get("loss with all", np.inf)
        self.state["loss with all"] = float(found.loss[whole].min(initial=lowest))
        return found

    def confirm(self, finalists: Population) -> Population:
        """Replace an approximate shortcut's scores by those of the estimator itself."""
        if not self._approximate:
            return finalists
        keys, folds = self._keys(finalists.genomes), len(self._problem.folds)
        tasks = {
            key: Task(self._vectors.decode(genome), self._new_trial(genome), None)
            for key, genome in zip(keys, finalists.genomes, strict=True)
            if key not in self._confirmed
        }
        workers = Workers(partial(_run, self._problem, None), self._search.n_jobs)
        for key, trial in zip(tasks, workers.map(list(tasks.values())), strict=True):
            first = self.state["trials"].get(key, tasks[key].trial)["generation"]
            self._confirmed[key] = cast(Trial, {**cast(Trial, trial), "generation": first})
        found = _evaluation([self._confirmed[key] for key in keys], [None] * len(keys), folds)
        if not (sound := np.isfinite(found.loss)).any():
            return finalists
        return non_dominated(finalists.with_columns(loss=found.loss, **found.columns).take(sound))

    def trials(self) -> Iterator[tuple[Candidate, Trial]]:
        """Every distinct candidate so far, in the order of first appearance."""
        for key, trial in (self.state["trials"] | self._confirmed).items():
            if trial["scores"] or trial["failure"]:
                packed = np.frombuffer(bytes.fromhex(key.partition(" ")[0]), np.uint8)
                mask = np.unpackbits(packed, count=self._problem.layout.n_features)
                yield self._vectors.decode(np.append(trial["genes"], mask)), trial

    def case_errors(self, population: Population, most: int, rng: Generator) -> Array:
        """Minus the score on each fold."""
        return -population["scores"][:, rng.permutation(len(self._problem.folds))[:most]]

    def tolerance(self, first: Population) -> float:
        scores = first["scores"][first.loss.argmin()]
        return self.standard_errors * float(scores.std()) / max(1, len(scores) - 1) ** 0.5

    def _keys(self, genomes: Array) -> list[str]:
        """Equal for genomes that stand for the same candidate."""
        genes = self._problem.layout.parameters.values()
        masks = np.packbits(self._vectors.masks(genomes), axis=1)
        return [
            f"{mask.tobytes().hex()} {[gene.key(x) for gene, x in zip(genes, own, strict=True)]}"
            for mask, own in zip(masks, genomes[:, : len(genes)].tolist(), strict=True)
        ]

    def _new_trial(self, genome: Array) -> Trial:
        genes, generation = genome[: self._vectors.n_parameters], len(self._search.history)
        return Trial(genes=genes.tolist(), generation=generation, scores=[], inner=[], failure=None)

    def _complete(self, tasks: dict[str, Task]) -> dict[str, Any]:
        done: dict[str, Any] = {}
        if shortcut := self._light:
            with one_thread():
                done = {
                    key: found for key, t in tasks.items() if (found := _cut_short(shortcut, t))
                }
        left = {key: task for key, task in tasks.items() if key not in done}
        return done | dict(zip(left, self._workers.map(list(left.values())), strict=True))


def _is_settled(trial: Trial, race: Race | None, folds: int) -> bool:
    if trial["failure"] or len(trial["scores"]) == folds:
        return True
    return race is not None and race.lost(trial["scores"]) is not None


def _cut_short(shortcut: Callable[[Candidate], Any], task: Task) -> Trial | None:
    """The finished trial, unless the shortcut steps aside. The estimator explains any failure."""
    found = None
    if not task.trial["scores"]:
        with suppress(ValueError, AttributeError):  # from a scorer that does not suit the model
            found = shortcut(task.candidate)
    if found is None or not np.isfinite(found[0]).all():
        return None
    return {**task.trial, "scores": np.asarray(found[0]).tolist(), "inner": [float(found[1])]}


def _run(problem: ModelProblem, shortcut: Callable[[Candidate], Any] | None, task: Task) -> Trial:
    """The trial, taken on until it is settled."""
    if shortcut and (found := _cut_short(shortcut, task)):
        return found
    trial = task.trial.copy()
    try:
        for score, inner in problem.fit_folds(task.candidate, len(trial["scores"])):
            if not math.isfinite(score):
                return {**trial, "failure": UNDEFINED}
            trial["scores"], trial["inner"] = [*trial["scores"], score], [*trial["inner"], inner]
            if _is_settled(trial, task.race, len(problem.folds)):
                break
    except Exception as error:
        trial["failure"] = Failure.of(error).reason
    return trial


def _evaluation(trials: list[Trial], entered: list[Race | None], folds: int) -> Evaluation:
    scores, inner = np.full((len(trials), folds), np.nan), np.zeros(len(trials))
    lowest, reasons = np.full(len(trials), np.nan), {}
    for i, (trial, race) in enumerate(zip(trials, entered, strict=True)):
        if race and (lost := race.lost(trial["scores"])) is not None:
            lowest[i] = lost
        elif trial["failure"]:
            reasons[i] = trial["failure"]
        else:
            scores[i], inner[i] = trial["scores"], sum(trial["inner"]) / len(trial["inner"])
    bounded = ~np.isnan(lowest)
    loss = np.where(bounded, lowest, -scores.mean(axis=1))
    return Evaluation(loss, reasons, bounded, columns={"scores": scores, "inner": inner})
