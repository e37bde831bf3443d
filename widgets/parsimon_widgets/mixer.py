"""The mix: the list of kinds, and for each a picker that is generated from the registry."""

from collections.abc import Callable
from copy import deepcopy
from typing import Any

import ipywidgets as w

from parsimon.declarations import parameters, summary
from parsimon_core import ParsimonError, Recipe
from parsimon_core.kinds import KINDS
from parsimon_core.recipe import REQUIRED, Settings, most_of
from parsimon_core.registry import registry
from parsimon_widgets.controls import form
from parsimon_widgets.parts import Message, button, offer, on_change, refill, row, styled, tag

BUDGET = "budget"
MISFIT = " (does not fit)"

#: A component's name, with the parameters that are not at their defaults.
Entry = dict[str, Any]


class Mixer(w.HBox):
    """`check` takes changes to the recipe, and returns the recipe that would run, or raises."""

    def __init__(
        self, check: Callable[[dict[str, Any]], Recipe], changed: Callable[[], None]
    ) -> None:
        self._check, self._changed = check, changed
        self.pages = {name: styled(w.VBox(), "page", f"kind-{name}") for name in (BUDGET, *KINDS)}
        self.kinds = w.Select(options=list(self.pages), value="scheme", rows=len(self.pages))
        self.message, self._stack = Message(), w.Stack(list(self.pages.values()))
        self._base: dict[str, Any] = {BUDGET: {}, **{kind: [] for kind in KINDS}}
        self.mix, self._relabelling = deepcopy(self._base), False
        on_change(self.kinds, self._open)
        super().__init__([styled(self.kinds, "kinds"), w.VBox([self.message, self._stack])])
        styled(self, "mixer")

    def load(self, recipe: Recipe) -> None:
        self._base = {kind: [_entry(part) for part in recipe[kind]] for kind in KINDS}
        self._base[BUDGET] = recipe.settings.model_dump(include={p.name for p in _budget()})
        self._base[BUDGET] = _without_defaults(self._base[BUDGET], _budget())
        self.mix = deepcopy(self._base)
        for name in self.pages:
            self._draw(name, explain=False)
        self._open()

    def changes(self) -> dict[str, Any]:
        """As keywords of `Recipe.replace`."""
        found = {kind: self.mix[kind] for kind in KINDS if self.mix[kind] != self._base[kind]}
        old, new = self._base[BUDGET], self.mix[BUDGET]
        found |= {
            p.name: new.get(p.name, p.default)
            for p in _budget()
            if new.get(p.name) != old.get(p.name)
        }
        return deepcopy(found)

    def choose(self, name: str, chosen: Any) -> None:
        self.mix[name] = chosen
        self._draw(name)
        self._changed()

    def update(self, given: dict[str, Any]) -> None:
        """Take keywords of `Recipe`."""
        recipe = Recipe(**given)
        for part in recipe:
            if registry().components[part.kind].get(part.name) is not type(part):
                raise ParsimonError(f"Make the {part} known first, with `parsimon.register`.")
        self.mix |= {kind: [_entry(part) for part in recipe[kind]] for kind in recipe.components}
        self.mix[BUDGET] |= {p.name: given[p.name] for p in _budget() if p.name in given}
        for name in (BUDGET, *recipe.components):
            self._draw(name)
        self._changed()

    def label(self, recipe: Recipe | None) -> None:
        """Show the whole mix in the list. A kind that the scheme does not call is idle."""
        options = [("• " * (self.mix[BUDGET] != self._base[BUDGET]) + BUDGET, BUDGET)]
        for kind in KINDS:
            names = ", ".join(entry["name"] for entry in self.mix[kind])
            idle = names and recipe is not None and not recipe[kind]
            text = "• " * (self.mix[kind] != self._base[kind]) + kind
            options.append((f"{text}: {'idle' if idle else names}" if names else text, kind))
        self._relabelling = True
        offer(self.kinds, options, self.kinds.value)
        self._relabelling = False

    def _open(self) -> None:
        if not self._relabelling:
            self._draw(self.kinds.value)
            self._stack.selected_index = list(self.pages).index(self.kinds.value)

    def _draw(self, name: str, explain: bool = True) -> None:
        if name == BUDGET:
            heading = w.HTML(tag("p", "The search ends at the first limit that it meets."))
            return refill(
                self.pages[name], [heading, form(_budget(), self.mix[name], self._changed)]
            )
        entries = self.mix[name]
        reasons = self._misfits(name) if explain else {}
        cards = [self._card(name, place, reasons) for place in range(len(entries))]
        parts = [w.HTML(tag("p", summary(KINDS[name]))), styled(w.Box(cards), "cards")]
        if len(entries) < most_of(name):
            adder = _dropdown(name, reasons, "")
            parts.append(
                on_change(adder, lambda: self.choose(name, [*entries, {"name": adder.value}]))
            )
        refill(self.pages[name], [*parts, w.HTML(_explained(reasons))])

    def _card(self, kind: str, place: int, reasons: dict[str, str]) -> Any:
        entries = self.mix[kind]
        before, entry, after = entries[:place], entries[place], entries[place + 1 :]
        component = registry().components[kind][entry["name"]]
        names = _dropdown(
            kind, {k: v for k, v in reasons.items() if k != entry["name"]}, entry["name"]
        )
        on_change(names, lambda: self.choose(kind, [*before, {"name": names.value}, *after]))
        head = [names, styled(w.HTML(tag("span", summary(component), "pm-hint")), "grow")]
        if before:
            raised = [*before[:-1], entry, before[-1], *after]
            head.append(button("↑", lambda: self.choose(kind, raised), tooltip="Move up"))
        if len(entries) > 1 or kind not in REQUIRED:
            head.append(button("✕", lambda: self.choose(kind, before + after), tooltip="Remove"))
        return styled(
            w.VBox([row(*head), form(parameters(component), entry, self._changed)]), "card"
        )

    def _misfits(self, kind: str) -> dict[str, str]:
        """Why each component of this kind cannot work beside the rest of the mix."""
        reasons, changes = {}, self.changes()
        for name, component in registry().components[kind].items():
            try:
                if not any(parameter.required for parameter in parameters(component)):
                    self._check(changes | {kind: [{"name": name}]})
            except ParsimonError as error:
                reasons[name] = str(error)
        return reasons


def _dropdown(kind: str, misfits: dict[str, str], value: str) -> Any:
    names = sorted(registry().components[kind], key=lambda name: (name in misfits, name))
    options: list[Any] = [(name + MISFIT * (name in misfits), name) for name in names]
    return w.Dropdown(options=[("Add…", "")] * (not value) + options, value=value)


def _explained(reasons: dict[str, str]) -> str:
    items = "".join(f"<li>{tag('b', k)} {tag('span', v)}</li>" for k, v in sorted(reasons.items()))
    heading = f"Why {len(reasons)} {'does' if len(reasons) == 1 else 'do'} not fit"
    return (
        items and f'<details class="pm-hint"><summary>{heading}</summary><ul>{items}</ul></details>'
    )


def _budget() -> list[Any]:
    return [parameter for parameter in parameters(Settings) if parameter.type in (int, float)]


def _entry(part: Any) -> Entry:
    return _without_defaults(part.settings(), parameters(type(part)))


def _without_defaults(values: dict[str, Any], declared: list[Any]) -> dict[str, Any]:
    defaults = {parameter.name: parameter.default for parameter in declared}
    return {k: v for k, v in values.items() if k not in defaults or v != defaults[k]}
