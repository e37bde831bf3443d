"""All that the user chooses before a run."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

import ipywidgets as w

from parsimon.declarations import parameters
from parsimon_core import ParsimonError, Recipe
from parsimon_core.registry import registry, validated
from parsimon_widgets.controls import form
from parsimon_widgets.data import DataPanel
from parsimon_widgets.mixer import MISFIT, Mixer
from parsimon_widgets.parts import Message, labelled, offer, on_change, row, show
from parsimon_widgets.plan import Options, Plan, checked_mix
from parsimon_widgets.sources import Source

FORMULA, MODEL = "Formula", "Model search"


class Choices(w.VBox):
    """`mix` is the recipe that the choices make, or None while `message` says why not."""

    def __init__(self, given: Source | None, recipe: str, changed: Callable[[], None]) -> None:
        self.mix: Recipe | None = None
        self.options: dict[str, Any] = {}
        self._changed, self._own_recipe, self._filling = changed, recipe, False
        self.data, self.mixer = DataPanel(given, changed), Mixer(self._checked, self._edited)
        self.job = on_change(w.Dropdown(options=[FORMULA, MODEL]), self._fill)
        self.model = on_change(w.Dropdown(), self._choose_model)
        self.recipe = on_change(w.Dropdown(), self._load)
        self.message, self._model_field = Message(), labelled("Model", self.model)
        self.options_form = form(parameters(Options), self.options, changed)
        fields = labelled("Target", self.data.target), labelled("Job", self.job), self._model_field
        super().__init__([self.data, row(*fields, labelled("Recipe", self.recipe)), self.message])

    def begin(self) -> None:
        self._fill()
        self.data.browse(Path())

    def plan(self) -> Plan:
        if not self.data.source:
            raise ParsimonError("Choose the data first.")
        changes = self.mixer.changes()
        if family := self._family():
            changes["model"] = self.mixer.mix["model"] or [{"name": family}]
        options = validated(Options, self.options, "the options")
        data = self.data.source, self.data.target.value, dict(self.data.roles)
        return Plan(*data, family, self.recipe.value, changes, options)

    def lock(self, locked: bool) -> None:
        self.data.lock(locked)
        for widget in (self.job, self.model, self.recipe):
            widget.disabled = locked

    def _family(self) -> str | None:
        return self.model.value if self.job.value == MODEL else None

    def _checked(self, changes: dict[str, Any]) -> Recipe:
        return checked_mix(self._family(), self.recipe.value, changes)

    def _fits(self, recipe: str) -> bool:
        try:
            checked_mix(self._family(), recipe, {})
        except ParsimonError:
            return False
        return True

    def _fill(self) -> None:
        """The models and recipes that are installed now, for this job."""
        self._filling, families = True, sorted(registry().components["model"])
        offer(self.model, [(name, name) for name in families], self.model.value or "ridge")
        names = dict.fromkeys([self._own_recipe, "auto", *sorted(registry().recipes)])
        fits = {name: self._fits(name) for name in names}
        options = [(name + MISFIT * (not fits[name]), name) for name in names]
        first = self._own_recipe if self.recipe.value is None or fits[self._own_recipe] else "auto"
        offer(self.recipe, sorted(options, key=lambda option: not fits[option[1]]), first)
        self._filling = False
        show(self._model_field, self._family())
        self._load()

    def _load(self) -> None:
        if not self._filling:
            try:
                base = self._checked({}).replace(model=self._family())
            except ParsimonError:
                base = Recipe()
            self.mixer.load(base)
            self._edited()

    def _choose_model(self) -> None:
        if not self._filling:
            self.mixer.choose("model", [{"name": self.model.value}])

    def _edited(self) -> None:
        for entry in self.mixer.mix["model"] if self._family() else ():
            self._filling = True
            families = sorted(registry().components["model"])
            offer(self.model, [(name, name) for name in families], entry["name"])
            self._filling = False
        self.mix = None
        with self.message.catching():
            self.mix = self._checked(self.mixer.changes())
        self.mixer.message.value = self.message.value
        show(self.mixer.message, self.mix is None)
        self.mixer.label(self.mix)
        self._changed()
