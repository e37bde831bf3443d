"""The loop, the population, the component kinds, the registry, hooks and recipes."""

from parsimon_core.component import Component, Problem
from parsimon_core.errors import ParsimonError, PluginError, PluginWarning, RecipeError
from parsimon_core.hooks import Report, hookimpl
from parsimon_core.kinds import (
    BloatControl,
    Choice,
    Complexity,
    Crossover,
    Function,
    Initialiser,
    Loss,
    Model,
    Mutation,
    Objective,
    Refinement,
    Representation,
    Scheme,
    Selection,
    Stop,
)
from parsimon_core.population import BOUNDED, EXACT, FAILED, Array, Evaluation, Genomes, Population
from parsimon_core.recipe import Recipe
from parsimon_core.registry import register
from parsimon_core.search import Generation, Search

__all__ = [
    "BOUNDED", "EXACT", "FAILED", "Array", "BloatControl", "Choice", "Complexity", "Component",
    "Crossover", "Evaluation", "Function", "Generation", "Genomes", "Initialiser", "Loss", "Model",
    "Mutation", "Objective", "ParsimonError", "PluginError", "PluginWarning", "Population",
    "Problem", "Recipe", "RecipeError", "Refinement", "Report", "Representation", "Scheme",
    "Search", "Selection", "Stop", "hookimpl", "register",
]  # fmt: skip
