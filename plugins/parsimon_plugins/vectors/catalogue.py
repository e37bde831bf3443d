"""The modules that define the components for vectors."""

from parsimon_plugins.vectors import (
    cross_validation,
    families,
    frontier,
    luck,
    operators,
    representation,
    stepwise,
    swarm,
)

MODULES = (cross_validation, families, swarm, operators, representation, frontier, stepwise, luck)
