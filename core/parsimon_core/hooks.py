"""The pluggy hooks: two that bring components and recipes, three that watch a run."""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING

import pluggy

from parsimon_core.component import Component
from parsimon_core.errors import PluginError, suggest

if TYPE_CHECKING:
    from parsimon_core.search import Generation, Search

hookimpl = pluggy.HookimplMarker("parsimon")
hookspec = pluggy.HookspecMarker("parsimon")


@dataclass
class Report:
    """What a search's caller made of it. Each file is a function that writes to a path."""

    metrics: Mapping[str, float] = field(default_factory=dict)
    texts: Mapping[str, str] = field(default_factory=dict)
    files: Mapping[str, Callable[[Path], object]] = field(default_factory=dict)


class Hooks:
    @hookspec
    def parsimon_components(self) -> Iterable[type[Component]]:  # type: ignore[empty-body]
        """Return component classes."""

    @hookspec
    def parsimon_recipes(self) -> Iterable[Path]:  # type: ignore[empty-body]
        """Return TOML files. Each recipe is known by its file's stem."""

    @hookspec
    def parsimon_run_started(self, search: "Search") -> None:
        """The recipe has been accepted; nothing is evaluated yet."""

    @hookspec
    def parsimon_generation_finished(self, search: "Search", generation: "Generation") -> None:
        """Called on the search's thread, so keep it short."""

    @hookspec
    def parsimon_run_finished(
        self, search: "Search", report: Report, error: BaseException | None
    ) -> None:
        """Called however the run ends."""


def plugin_manager(plugins: Iterable[object]) -> pluggy.PluginManager:
    """A manager for these plugins. A misspelt hook or argument is an error."""
    manager = pluggy.PluginManager("parsimon")
    manager.add_hookspecs(Hooks)
    known = [name for name in vars(Hooks) if name.startswith("parsimon_")]
    for plugin in plugins:
        label = getattr(plugin, "__name__", type(plugin).__name__)
        try:
            manager.register(plugin, str(id(plugin)))
        except pluggy.PluginValidationError as error:
            cause = " ".join(str(error).split()[2:])
            raise PluginError(f"The plugin {label!r} has a wrong signature {cause}.") from None
        for hook in manager.get_hookcallers(plugin) or ():
            if not hook.has_spec():
                raise PluginError(
                    f"The plugin {label!r} implements the unknown hook {hook.name!r}; "
                    + suggest(hook.name, known)
                )
    return manager
