"""What every strategy has in common, and the problem that strategies are set to."""

from collections.abc import Set
from typing import TYPE_CHECKING, Any, ClassVar, Self

from pydantic import BaseModel, ConfigDict, PrivateAttr

if TYPE_CHECKING:
    from parsimon_core.search import Search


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

    _state: dict[str, Any] = PrivateAttr(default_factory=dict)

    def __init_subclass__(cls, **options: Any) -> None:
        super().__init_subclass__(**options)
        if "name" not in cls.__dict__:
            cls.name = cls.__name__.lower()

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
        return f"{self.kind} {self.name!r}"
