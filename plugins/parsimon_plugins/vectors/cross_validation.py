"""How well an estimator predicts with some features and hyperparameters."""

from typing import Annotated, Any, cast

import numpy as np
from numpy.random import Generator
from pydantic import Field

from parsimon_core import Array, Evaluation, Objective, Population, Search
from parsimon_plugins.vectors.problem import ModelProblem
from parsimon_plugins.vectors.representation import Candidate
from parsimon_plugins.workers import Failure, Workers, one_thread


class CrossValidation(Objective):
    """Minus the mean score over the folds. No candidate is fitted twice."""

    name = "cross_validation"
    needs = frozenset({"an estimator", "vectors"})
    offers = frozenset({"fitted models", "cases"})
    uses = frozenset({"model"})

    standard_errors: Annotated[float, Field(ge=0)] = 0.1
    """The default tolerance, in standard errors over the folds of the first generation's best."""

    def start(self, search: Search) -> None:
        self._problem = problem = cast(ModelProblem, search.problem)
        self._decode = search.representation.decode
        self._workers = Workers(problem.cross_validate, search.n_jobs)
        with one_thread():
            self._shortcut = problem.family.fast_scorer(problem) if problem.family else None
        self._known: dict[tuple[Any, ...], tuple[Array, float] | Failure] = {}

    def evaluate(self, genomes: Array, bounds: Array | None) -> Evaluation:
        candidates = [self._decode(genome) for genome in genomes]
        keys = [self._key(genome, c) for genome, c in zip(genomes, candidates, strict=True)]
        known, shortcut = self._known, self._shortcut
        new = {key: c for key, c in zip(keys, candidates, strict=True) if key not in known}
        if shortcut:
            with one_thread():
                known.update((key, found) for key, c in new.items() if (found := shortcut(c)))
        left = {key: c for key, c in new.items() if key not in known}
        answers = self._workers.map(list(left.values()))
        known.update(zip(left, answers, strict=True))

        scores, inner = np.full((len(keys), len(self._problem.folds)), np.nan), np.zeros(len(keys))
        reasons = {}
        for i, answer in enumerate(known[key] for key in keys):
            if isinstance(answer, Failure):
                reasons[i] = answer.reason
            elif not np.isfinite(answer[0]).all():
                reasons[i] = "the score is not finite on a fold, which may have too few rows"
            else:
                scores[i], inner[i] = answer
        return Evaluation(-scores.mean(axis=1), reasons, columns={"scores": scores, "inner": inner})

    def case_errors(self, population: Population, most: int, rng: Generator) -> Array:
        """Minus the score on each fold."""
        return -population["scores"][:, rng.permutation(len(self._problem.folds))[:most]]

    def tolerance(self, first: Population) -> float:
        scores = first["scores"][first.loss.argmin()]
        return self.standard_errors * float(scores.std()) / max(1, len(scores) - 1) ** 0.5

    def _key(self, genome: Array, candidate: Candidate) -> tuple[Any, ...]:
        genes = zip(self._problem.layout.parameters.values(), genome.tolist(), strict=False)
        return np.packbits(candidate.support).tobytes(), *(gene.key(x) for gene, x in genes)
