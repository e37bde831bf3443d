"""The modules that define the components for vectors."""

from parsimon_plugins.vectors import (
    cross_validation,
    families,
    frontier,
    luck,
    operators,
    representation,
    seeds,
    stepwise,
    swarm,
)

MODULES = (
    cross_validation,
    families,
    swarm,
    operators,
    representation,
    frontier,
    seeds,
    stepwise,
    luck,
)
