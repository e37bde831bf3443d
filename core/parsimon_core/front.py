"""The front: the individuals that nothing as simple beats."""

import numpy as np

from parsimon_core.population import EXACT, Array, Population


def non_dominated(population: Population) -> Population:
    """The front of a population, simplest first. The earlier of two equals stays."""
    order = population.simplest_first()
    loss = population.loss[order]
    to_beat = np.minimum.accumulate(np.concatenate([[np.inf], loss[:-1]]))
    return population.take(order[loss < to_beat])


def challengers(front: Population, population: Population) -> Array:
    """Indices of those that may belong on the front: a quick test on the first measure alone."""
    side = "right" if front.complexity.shape[1] == 1 else "left"
    simpler = front.complexity[:, 0].searchsorted(population.complexity[:, 0], side)  # type: ignore[call-overload]
    to_beat = np.concatenate([[np.inf], front.loss])[simpler]
    return ((population.loss < to_beat) & (population["status"] == EXACT)).nonzero()[0]
