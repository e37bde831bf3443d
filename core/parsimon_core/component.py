"""What every strategy has in common, and the problem that strategies are set to."""

from collections.abc import Set
from inspect import getattr_static, isfunction
from typing import TYPE_CHECKING, Any, ClassVar, Self

from pydantic import BaseModel, ConfigDict, PrivateAttr

from parsimon_core.contracts import guarded

if TYPE_CHECKING:
    from parsimon_core.search import Search

#: The test suite holds these to the contracts, so they do not pay for a guard on each call.
BUILT_IN = ("parsimon_core.", "parsimon_plugins.")


class Problem:
    """The data of one search. The core only carries it; components that `need` it read it."""

    offers: Set[str] = frozenset()

    def describe(self) -> dict[str, Any]:
        """Facts for the run's record, such as a digest of the data. Never the data itself."""
        return {}

    def identity(self) -> Any:
        """JSON values that tell this problem from any other, for the key of a checkpoint."""
        return self.describe()


class Component(BaseModel):
    """A named strategy whose annotated attributes are its parameters.

    Each search works on its own copy. Keep what the result depends on in `state`, as arrays and
    JSON values, and anything that `start` can rebuild in attributes that begin with `_`.
    """

    model_config = ConfigDict(
        extra="forbid",
        frozen=True,
        allow_inf_nan=False,
        arbitrary_types_allowed=True,
        use_attribute_docstrings=True,
        defer_build=True,
    )

    kind: ClassVar[str]
    name: ClassVar[str]
    #: What the problem or another component must offer. Each component also offers its kind.
    needs: ClassVar[Set[str]] = frozenset()
    offers: ClassVar[Set[str]] = frozenset()
    #: The kinds that this component calls. One that nothing calls is refused.
    uses: ClassVar[Set[str]] = frozenset()
    #: The distribution that brought it, which the registry fills in.
    package: ClassVar[str | None] = None

    _state: dict[str, Any] = PrivateAttr(default_factory=dict)

    def __init_subclass__(cls, **options: Any) -> None:
        super().__init_subclass__(**options)
        if "name" not in cls.__dict__:
            cls.name = cls.__name__.lower()
        cls.package = None
        if not cls.__module__.startswith(BUILT_IN):
            for name, method in own_methods(cls).items():
                setattr(cls, name, guarded(name, method))

    @classmethod
    def __pydantic_init_subclass__(cls, **options: Any) -> None:
        if cls.__pydantic_fields_complete__:  # or the locals of its maker would be pickled with it
            cls.__pydantic_parent_namespace__ = None

    @property
    def state(self) -> dict[str, Any]:
        return self._state

    def start(self, search: "Search") -> None:
        """Prepare for a search, before its clock starts. Raise `RecipeError` to refuse it."""

    def metrics(self) -> dict[str, float]:
        """Figures to add to each generation's row of the history."""
        return {}

    def progress(self) -> float:
        """How near this component is to ending the search, from 0 to 1."""
        return 0.0

    def fresh(self) -> Self:
        """A copy with the same parameters and no state."""
        copy = self.model_copy()
        copy._state = {}
        return copy

    def settings(self) -> dict[str, Any]:
        """The name and parameters as JSON. Other objects may hold data, so only types show."""
        parameters = self.model_dump(mode="json", fallback=lambda value: type(value).__name__)
        return {"name": self.name, **parameters}

    def __str__(self) -> str:
        foreign = self.package not in (None, "parsimon")
        return f"{self.kind} {self.name!r}" + f" of the package {self.package!r}" * foreign


def own_methods(component: type[Component]) -> dict[str, Any]:
    """The methods of its kind that a component, or a base below the kind, defines."""
    kinds = [base for base in component.__mro__ if base.__module__.startswith("parsimon_core.")]
    declared = {name: item for base in kinds[::-1] for name, item in vars(base).items()}
    found = {n: getattr_static(component, n) for n in declared if not n.startswith(("_", "model_"))}
    return {
        name: item for name, item in found.items() if isfunction(item) and item != declared[name]
    }
