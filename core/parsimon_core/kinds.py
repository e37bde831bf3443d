"""The kinds of component. Every method takes and returns whole batches."""

from abc import abstractmethod
from collections.abc import Callable, Mapping
from typing import TYPE_CHECKING, Annotated, Any, ClassVar

import numpy as np
from numpy.random import Generator
from pydantic import Field

from parsimon_core.component import Component
from parsimon_core.population import Array, Evaluation, Genomes, Population

if TYPE_CHECKING:
    from parsimon_core.search import Search


class Representation(Component):
    """What a genome is. Name that in `offers`, so that operators can ask for it."""

    kind = "representation"

    def sample(self, n: int, rng: Generator) -> Genomes:
        """Random genomes, for the `sample` initialiser."""
        raise NotImplementedError

    def size(self, genomes: Genomes) -> Array:
        return np.ones(len(genomes))

    def checked(self, genomes: Genomes, maker: object) -> Genomes:
        """The genomes that `maker` made, or a `PluginError` if a mutation could not take them."""
        return genomes

    def repair(self, genomes: Genomes, rng: Generator) -> Genomes:
        """Make genomes valid before they are evaluated."""
        return genomes

    def smaller(
        self, genomes: Genomes, share: float, search: "Search", rng: Generator
    ) -> tuple[Genomes, Array]:
        """Each genome less a random part of at most this share, and whether it had such a part."""
        raise NotImplementedError

    def to_arrays(self, genomes: Genomes) -> Any:
        """Genomes as arrays and JSON values, for a checkpoint."""
        return genomes

    def from_arrays(self, stored: Any) -> Genomes:
        return stored

    def decode(self, genome: Any) -> Any:
        """What one genome stands for."""
        return genome


class Initialiser(Component):
    """Makes the first genomes."""

    kind = "initialiser"

    redraws: Annotated[int, Field(ge=0)] = 0
    """How often a first genome that fails is drawn again."""

    @abstractmethod
    def initialise(self, n: int, representation: Any, rng: Generator) -> Genomes: ...


class Objective(Component):
    """Scores genomes; a lower loss is better."""

    kind = "objective"

    @abstractmethod
    def evaluate(self, genomes: Genomes, bounds: Array | None) -> Evaluation:
        """Score each genome by itself, whatever shares its batch.

        Work on a genome may stop once its loss is sure to exceed its bound.
        """

    def tolerance(self, first: Population) -> float:
        """The difference in loss that does not matter, where the recipe sets none."""
        return 0.0

    def case_errors(self, population: Population, most: int, rng: Generator) -> Array:
        """Each individual's error on up to `most` cases, if this offers "cases"."""
        raise NotImplementedError

    def review(self, challengers: Population) -> Population:
        """Add costly columns to those that may enter the front, and drop any that must not."""
        return challengers

    def confirm(self, finalists: Population) -> Population:
        """Check the front once more, before the final choice."""
        return finalists


class Loss(Component):
    """Turns a formula's predictions and the target into a number."""

    kind = "loss"

    @abstractmethod
    def errors(self, predictions: Array, target: Array) -> Array:
        """The error of each prediction: never negative, and least where it equals the target."""

    def loss(self, predictions: Array, target: Array, weights: Array | None = None) -> Array:
        """One number for each row of `predictions`, in which a row belongs to one genome."""
        return np.average(self.errors(predictions, target), axis=-1, weights=weights)


class Scheme(Component):
    """Makes each generation from the one before."""

    kind = "scheme"
    uses = frozenset({"selection", "crossover", "mutation"})

    @abstractmethod
    def step(self, population: Population, search: "Search", rng: Generator) -> Population:
        """The next generation, made with `search.evaluate` and `search.admit`."""


class Selection(Component):
    """Draws the parents. Of two, the first draws the mothers and the second the fathers."""

    kind = "selection"

    @abstractmethod
    def select(self, population: Population, n: int, rng: Generator) -> Array:
        """The indices of `n` parents."""


class Variation(Component):
    offers = frozenset({"crossover or mutation"})

    weight: Annotated[float, Field(gt=0)] = 1.0
    """This operator's share of the work, beside others of its kind."""


class Crossover(Variation):
    """Makes a child of two parents. Several share the work by weight."""

    kind = "crossover"

    @abstractmethod
    def cross(
        self, mothers: Genomes, fathers: Genomes, representation: Any, rng: Generator
    ) -> Genomes:
        """One child for each pair."""


class Mutation(Variation):
    """Changes a genome. Several share the work by weight."""

    kind = "mutation"

    @abstractmethod
    def mutate(self, genomes: Genomes, representation: Any, rng: Generator) -> Genomes:
        """A changed copy of each genome."""


class BloatControl(Component):
    """Keeps genomes small, at any of five moments. Several stack, in the recipe's order."""

    kind = "bloat_control"

    def mate(
        self, population: Population, draw: Callable[[], Array], search: "Search", rng: Generator
    ) -> Array:
        """The parents. Each call of `draw` gives a full set of them from the selection."""
        return draw()

    def veto(self, children: Population, search: "Search", rng: Generator) -> Array:
        """True for each child to drop unevaluated. Only `genomes` and `size` are known."""
        return np.zeros(len(children), bool)

    def admit(self, children: Population, search: "Search", rng: Generator) -> Array:
        """True for each evaluated child that may stay, decided in order."""
        return np.ones(len(children), bool)

    def prune(self, population: Population, search: "Search", rng: Generator) -> Population:
        return population

    def rerank(self, population: Population, search: "Search", rng: Generator) -> Array:
        """A new `order`."""
        return population.order


class Complexity(Component):
    """Measures how simple an individual is. Of several, earlier ones count first."""

    kind = "complexity"

    @abstractmethod
    def measure(self, population: Population, representation: Any) -> Array: ...


class Refinement(Component):
    """Improves individuals by local search."""

    kind = "refinement"

    @abstractmethod
    def refine(self, population: Population, search: "Search", rng: Generator) -> Population:
        """Improve a generation's survivors by local search."""


class Stop(Component):
    """Ends the search."""

    kind = "stop"

    @abstractmethod
    def reason(self, search: "Search") -> str | None:
        """Why the search should end after this generation, or None."""


class Choice(Component):
    """Picks the member of the front that is returned."""

    kind = "choice"

    @abstractmethod
    def choose(self, front: Population, search: "Search") -> int:
        """The index of the individual to return."""


class Function(Component):
    """A building block of formulas."""

    kind = "function"

    #: A method of one or two values, written with arithmetic and numpy's functions.
    apply: ClassVar[Callable[..., Any]]


class Model(Component):
    """A family of estimators."""

    kind = "model"

    @abstractmethod
    def build(self, classify: bool) -> Any:
        """A new estimator, or None if the family cannot do that job."""

    @abstractmethod
    def covers(self, estimator: Any) -> bool: ...

    @abstractmethod
    def space(self, estimator: Any, rows: int) -> Mapping[str, Any]:
        """The hyperparameters to search by default, where a fit has at least this many rows."""

    def inner_complexity(self, fitted: Any) -> float:
        return 0.0

    def fast_scorer(self, problem: Any) -> Callable[..., Any] | None:
        """An exact shortcut for cross-validating this problem's candidates, if there is one."""
        return None


KINDS: dict[str, type[Component]] = {
    base.kind: base
    for base in (
        *(Representation, Initialiser, Objective, Loss, Scheme, Selection, Crossover, Mutation),
        *(BloatControl, Complexity, Refinement, Stop, Choice, Function, Model),
    )
}
