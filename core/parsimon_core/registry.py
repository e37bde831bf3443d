"""Finds plugins through the `parsimon` entry-point group, and components by name."""

import inspect
import warnings
from collections.abc import Mapping
from functools import cache
from importlib.metadata import entry_points
from pathlib import Path
from traceback import walk_tb
from typing import Any

from pydantic import BaseModel, ValidationError

from parsimon_core.component import Component
from parsimon_core.errors import PluginError, PluginWarning, RecipeError, suggest
from parsimon_core.hooks import plugin_manager
from parsimon_core.kinds import KINDS

REGISTERED = "parsimon.register"


class Registry:
    """Everything that the installed packages offer."""

    def __init__(self) -> None:
        self.plugins: list[object] = []
        self.components: dict[str, dict[str, type[Component]]] = {kind: {} for kind in KINDS}
        self.recipes: dict[str, Path] = {}
        self.packages: dict[tuple[str, str], str] = {}  # (kind, name) -> the package that has it
        self._modules: dict[str, str] = {}  # of each entry point -> its package
        self.broken: list[str] = []  # one sentence per plugin that was skipped
        for point in sorted(entry_points(group="parsimon")):
            package = point.dist.name if point.dist else point.module
            self._modules[point.module] = package
            try:
                self._load(point.load(), package)
            except PluginError:
                raise
            except Exception as error:
                self.broken.append(
                    f"The plugin {point.name!r} of the package {package!r} failed to load and is "
                    f"skipped: {type(error).__name__}: {error}"
                )
                warnings.warn(self.broken[-1], PluginWarning, stacklevel=2)

    def _load(self, plugin: object, package: str) -> None:
        hook = plugin_manager([plugin]).hook
        components = [item for items in hook.parsimon_components() for item in items]
        recipes = [Path(item) for items in hook.parsimon_recipes() for item in items]
        for component in components:
            self.add(component, package)
        for path in recipes:
            self._claim("recipe", path.stem, package)
            self.recipes[path.stem] = path
        if plugin not in self.plugins:
            self.plugins.append(plugin)

    def add(self, component: type[Component], package: str) -> None:
        if not (isinstance(component, type) and issubclass(component, tuple(KINDS.values()))):
            raise PluginError(
                f"{component!r} from {package!r} is not a subclass of a kind, such as Selection."
            )
        if inspect.isabstract(component):
            missing = ", ".join(sorted(component.__abstractmethods__))
            raise PluginError(f"{component.__name__} from {package!r} must define {missing}.")
        if self.components[component.kind].get(component.name) is not component:
            self._claim(component.kind, component.name, package)
            self.components[component.kind][component.name] = component
            component.package = None if package == REGISTERED else package

    def _claim(self, kind: str, name: str, package: str) -> None:
        owner = self.packages.get((kind, name))
        if owner and package != REGISTERED:
            raise PluginError(
                f"The packages {owner!r} and {package!r} both define the {kind} {name!r}; "
                "uninstall one or rename it."
            )
        if owner and owner != REGISTERED:
            message = f"The registered {kind} {name!r} replaces the one from {owner!r}."
            warnings.warn(message, PluginWarning, stacklevel=4)
        self.packages[kind, name] = package

    def blame(self, error: Exception) -> None:
        """Raise a `PluginError` if this error came through a hook of another package."""
        for frame, _ in walk_tb(error.__traceback__):
            module = frame.f_globals.get("__name__", "")
            if (package := self._modules.get(module, "parsimon")) != "parsimon":
                raise PluginError(
                    f"The plugin {module!r} of the package {package!r} failed in "
                    f"`{frame.f_code.co_name}` with {type(error).__name__}: {error}"
                ) from error

    def find[T](self, kind: str, name: str, among: Mapping[str, T]) -> T:
        if name not in among:
            skipped = "".join(f" ({sentence})" for sentence in self.broken)
            raise RecipeError(f"There is no {kind} {name!r}; {suggest(name, among)}{skipped}")
        return among[name]

    def build(self, kind: str, given: Any) -> Component:
        """A component from a name, a dict with `name`, a class or an instance."""
        if isinstance(given, type) and issubclass(given, KINDS[kind]):
            return validated(given, {}, f"the {kind} {given.name!r}")
        if isinstance(given, KINDS[kind]):
            return given
        parameters = dict(given) if isinstance(given, Mapping) else {"name": given}
        name = parameters.pop("name", None)
        if not isinstance(name, str):
            raise RecipeError(
                f"Give the {kind} as a name, a dict with 'name' or an instance of "
                f"{KINDS[kind].__name__}, not {given!r}."
            )
        component = self.find(kind, name, self.components[kind])
        return validated(component, parameters, f"the {kind} {name!r}")


def validated[M: BaseModel](model: type[M], values: Mapping[str, Any], label: str) -> M:
    """`model(**values)`, with pydantic's first complaint as one sentence."""
    try:
        return model.model_validate(values)
    except ValidationError as error:
        fault = error.errors()[0]
    name = str(fault["loc"][0]) if fault["loc"] else "settings"
    if fault["type"] == "extra_forbidden":
        hint = suggest(name, model.model_fields)
        raise RecipeError(f"There is no parameter {name!r} in {label}; {hint}")
    given = "" if fault["type"] == "missing" else f" = {fault['input']!r}"
    raise RecipeError(f"Bad {name}{given} in {label}: {fault['msg'].lower()}.")


@cache
def registry() -> Registry:
    """The process's registry, filled on first use."""
    return Registry()


def register[T](component: type[T]) -> type[T]:
    """Make a component known without packaging it, replacing any of its kind and name."""
    registry().add(component, REGISTERED)  # type: ignore[arg-type]
    return component
