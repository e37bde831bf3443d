"""A recipe: a named, validated choice of components and settings, stored as TOML."""

import math
import os
import tomllib
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import Annotated, Any, Self

import tomli_w
from pydantic import BaseModel, ConfigDict, Field

from parsimon_core.component import Component, Problem
from parsimon_core.errors import ParsimonError, RecipeError, listing, suggest
from parsimon_core.files import check_version, write_atomically
from parsimon_core.kinds import KINDS
from parsimon_core.registry import registry, validated

FORMAT_VERSION = 1
MOST_BYTES, MOST_NESTING, MOST_COMPONENTS = 1_000_000, 32, 1000
REQUIRED = ("representation", "initialiser", "objective", "scheme", "complexity", "choice")
SINGLE = ("representation", "initialiser", "objective", "loss", "scheme", "choice", "model")
FIXED = frozenset({"representation", "objective", "loss", "function", "model"})  # during a search
CALLED_BY_THE_LOOP = frozenset({*REQUIRED, "bloat_control", "refinement", "stop"})


class Swap(BaseModel, extra="allow", frozen=True):
    generation: Annotated[int, Field(ge=1)]


class Settings(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False)

    name: str = "custom"
    description: str = ""
    population_size: Annotated[int, Field(ge=2, description="Individuals per generation.")] = 100
    max_generations: Annotated[int, Field(ge=1, description="The most generations.")] = 200
    max_time: Annotated[float, Field(gt=0, description="The most seconds.")] | None = None
    tolerance: Annotated[float, Field(ge=0, description="A loss too small to matter.")] | None = (
        None
    )
    #: A search's `stopped_at`, to replay it to that point in place of `max_time`.
    stop_at: tuple[int, int] | None = None
    #: Changes to make on the way: the keywords of `Search.swap`, with the `generation` to begin.
    swaps: tuple[Swap, ...] | None = None


class Recipe:
    """Takes each of `Settings` and each kind as a keyword. A kind takes one component or a list."""

    def __init__(self, /, **choices: Any) -> None:
        valid = [*KINDS, *Settings.model_fields]
        for key in choices.keys() - valid:
            raise RecipeError(f"A recipe has no setting {key!r}; {suggest(key, valid)}")
        given = {key: value for key, value in choices.items() if value is not None}
        self.components = {kind: _build(kind, given.pop(kind)) for kind in KINDS if kind in given}
        if sum(map(len, self.components.values())) > MOST_COMPONENTS:
            raise RecipeError(f"A recipe holds at most {MOST_COMPONENTS:,} components.")
        self.settings = validated(Settings, given, "the recipe")
        for swap in self.settings.swaps or ():
            Recipe(**swap.model_extra or {})  # refuses what is no component or setting

    @classmethod
    def load(cls, source: str | os.PathLike[str] | Recipe) -> Recipe:
        """The recipe with this name or in this TOML file, which may name a `base` to change."""
        if isinstance(source, Recipe):
            return source
        if not isinstance(source, str | os.PathLike):
            raise RecipeError(f"A recipe is a name, a TOML path or a Recipe, not {source!r}.")
        path, known = Path(source), registry().recipes
        if isinstance(source, str) and (source in known or not (path.suffix or path.is_file())):
            path = registry().find("recipe", source, known)
        try:
            choices = _read(path)
            check_version(choices.pop("format_version", FORMAT_VERSION), FORMAT_VERSION, "it")
            base = cls()
            if "base" in choices:
                base = cls.load(registry().find("recipe", str(choices.pop("base")), known))
            return base.replace(**{"name": path.stem, "description": "", **choices})
        except (OSError, ValueError) as error:
            cause = str(error.strerror if isinstance(error, OSError) else error)
            cause = cause[0].lower() + cause[1:] + ("" if isinstance(error, ParsimonError) else ".")
            raise RecipeError(f"Cannot use the recipe {str(path)!r}: {cause}") from None

    def replace(self, /, **changes: Any) -> Self:
        """A copy with changes; None changes nothing and `[]` empties a kind.

        Components that only a replaced one called go with it.
        """
        changes = {key: value for key, value in changes.items() if value is not None}
        changed = type(self)(**self._choices() | changes)
        for kind in self._called() - changed._called() - changes.keys():
            changed.components.pop(kind, None)
        return changed

    def swapped(self, /, **changes: Any) -> Self:
        """`replace`, for a search that has begun."""
        for kind in changes.keys() & FIXED:
            raise RecipeError(f"The {kind} cannot change during a search.")
        return self.replace(**changes)

    def with_defaults(self, **defaults: Any) -> Self:
        """A copy in which these fill the kinds that the recipe leaves open."""
        filled = type(self)(**defaults | self._choices())
        for kind in defaults.keys() - filled._called() - self.components.keys():
            del filled.components[kind]
        return filled

    def offers(self, problem: Problem | type[Problem]) -> set[str]:
        """All that the problem and the components offer."""
        return set(problem.offers).union(*({part.kind, *part.offers} for part in self))

    def check(self, problem: Problem | type[Problem]) -> None:
        """Refuse a mix that cannot work on this problem, or has an idle part."""
        for kind in REQUIRED:
            if not self[kind]:
                names = listing(registry().components[kind], 20)
                raise RecipeError(f"The recipe has no {kind}; choose from {names}.")
        later = self.replace(swaps=()) if self.settings.swaps else self
        for swap in self.settings.swaps or ():
            (later := later.swapped(**swap.model_extra or {})).check(problem)
        offered = self.offers(problem)
        for part in self:
            if missing := part.needs - offered:
                others = registry().components[part.kind].values()
                fitting = [
                    o.name for o in others if o.name != part.name and _could_work(o, offered)
                ]
                raise RecipeError(
                    f"The {part} needs {listing(sorted(missing))}, which this search lacks"
                    + (f"; {listing(fitting, 20)} would fit." if fitting else ".")
                )
            if part.kind not in self._called():
                users = [
                    f"{other.kind} {other.name}"
                    for others in registry().components.values()
                    for other in others.values()
                    if part.kind in other.uses and _could_work(other, offered)
                ]
                raise RecipeError(
                    f"The {part} would have no effect, since nothing here uses a {part.kind}; "
                    + (f"drop it or choose {listing(users)}." if users else "drop it.")
                )

    def to_dict(self) -> dict[str, Any]:
        """Every component with every parameter, so that later defaults do not change it."""
        table = self.settings.model_dump(mode="json", exclude_none=True)
        for kind, parts in self.components.items():
            entries = [{k: v for k, v in p.settings().items() if v is not None} for p in parts]
            table[kind] = entries[0] if len(entries) == 1 else entries
        return table

    def to_toml(self) -> str:
        return tomli_w.dumps({"format_version": FORMAT_VERSION, **self.to_dict()})

    def save(self, path: str | os.PathLike[str]) -> None:
        write_atomically(path, self.to_toml().encode())

    def _choices(self) -> dict[str, Any]:
        return self.settings.model_dump() | self.components

    def _called(self) -> frozenset[str]:
        return CALLED_BY_THE_LOOP.union(*(part.uses for part in self))

    def __getitem__(self, kind: str) -> tuple[Any, ...]:
        return self.components.get(kind, ())

    def __iter__(self) -> Iterator[Component]:
        return (part for parts in self.components.values() for part in parts)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Recipe) and self._choices() == other._choices()

    def __repr__(self) -> str:
        return f"<Recipe {self.settings.name!r}>"


def _read(path: Path) -> dict[str, Any]:
    with path.open("rb") as file:
        if len(content := file.read(MOST_BYTES + 1)) > MOST_BYTES:
            raise RecipeError(f"It is larger than the limit of {MOST_BYTES:,} bytes.")
    with suppress(RecursionError):
        if _nesting(choices := tomllib.loads(content.decode("utf-8-sig"))) <= MOST_NESTING:
            return choices
    raise RecipeError(f"It nests deeper than the limit of {MOST_NESTING} levels.")


def _nesting(value: Any) -> int:
    inner = list(value.values()) if isinstance(value, dict) else value
    return 1 + max(map(_nesting, inner), default=0) if isinstance(inner, list) else 0


def _could_work(component: type[Component], offered: set[str]) -> bool:
    """Whether its needs would be met, once it is given the kinds that it uses."""
    return component.needs <= offered.union(*({k, *KINDS[k].offers} for k in component.uses))


def most_of(kind: str) -> float:
    return 1 if kind in SINGLE else 2 if kind == "selection" else math.inf


def _build(kind: str, given: Any) -> tuple[Component, ...]:
    entries = given if isinstance(given, list | tuple) else [given]
    if len(entries) > (most := most_of(kind)):
        raise RecipeError(f"A recipe takes at most {most} of the kind {kind}, not {len(entries)}.")
    return tuple(registry().build(kind, entry) for entry in entries)
