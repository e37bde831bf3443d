"""From the user's choices to an estimator and its rows, and to the Python that does the same."""

from dataclasses import dataclass
from pprint import pformat
from textwrap import indent
from typing import Annotated, Any

import numpy as np
from pydantic import BaseModel, Field
from sklearn.base import clone
from sklearn.linear_model import Ridge

from parsimon import ParsimonySearchCV, SymbolicRegressor
from parsimon.holdout import TEST_SHARE, Job
from parsimon.splits import fit_on, split_tag
from parsimon.tables import samples
from parsimon_core import Array, Recipe
from parsimon_plugins.columns import Encoding
from parsimon_tracking.recording import Tracking
from parsimon_widgets.sources import Source, call

CODE = """\
from parsimon.holdout import Job
from parsimon.splits import fit_on
{imports}

job = Job.of({samples}, model={model!r}, classify={classify})
X_test, y_test = job.hold_out({share}, seed={seed})
model = {searcher}
model.recipe = model.full_recipe().replace({changes})
fit_on(model, job.data.X, job.data.y, job.data.groups)

picked = model.front_.iloc[{picked}]
print({shown})
"""


class Options(BaseModel, extra="forbid", frozen=True):
    seed: Annotated[int, Field(ge=0, lt=2**32), "Of the search and of the held-out rows."] = 0
    max_size: Annotated[int | None, Field(ge=1), "The most nodes, or features."] = None
    classify: Annotated[bool, "Take a target of whole numbers as classes."] = False
    n_jobs: Annotated[int, "Threads or processes; -1 for all. The result is the same."] = 1


def checked_mix(model: str | None, recipe: str, changes: dict[str, Any]) -> Recipe:
    """The whole recipe for this job, or an error that says why it cannot work. It needs no data."""
    estimator = ParsimonySearchCV(Ridge()) if model else SymbolicRegressor()
    changed = estimator.set_params(recipe=recipe).full_recipe().replace(**changes)
    return estimator.set_params(recipe=changed).full_recipe()


@dataclass(frozen=True)
class Plan:
    source: Source
    target: str
    roles: dict[str, Any]
    model: str | None  # a family, or None for a formula
    recipe: str
    changes: dict[str, Any]
    options: Options

    @property
    def task(self) -> tuple[Any, ...]:
        """What runs share if their losses can be compared."""
        data = self.source.expression, self.target, repr(self.roles)
        return *data, self.model, self.options.classify

    def mix(self) -> Recipe:
        return checked_mix(self.model, self.recipe, self.changes)

    def job(self) -> Job:
        data = samples(self.source.table, self.target, **self.roles)
        made_by = {"reading": self.source.reading, "roles": self.roles}
        return Job.of(data, self.model, self.options.classify, **made_by)

    def searcher_options(self) -> dict[str, Any]:
        given = self.options.model_dump(include={"max_size", "n_jobs"}, exclude_defaults=True)
        return {"recipe": self.recipe, "random_state": self.options.seed, **given}

    def searcher(self, job: Job, tags: dict[str, str]) -> Any:
        model = job.searcher(**self.searcher_options(), tracking=Tracking(tags=job.tags | tags))
        return model.set_params(recipe=model.full_recipe().replace(**self.changes))

    def python(self, replay: Recipe, picked: int) -> str:
        """`Fit`'s steps as text, in which all that came from the user is a literal."""
        steering = replay.settings.model_dump(mode="json", include={"swaps", "stop_at"})
        changes = self.changes | {name: value for name, value in steering.items() if value}
        lines = [_keyword(name, value) for name, value in changes.items()]
        rest = call("", self.target, **self.roles).removeprefix("(")
        return CODE.format(
            imports=self.source.imports,
            samples=f"samples({self.source.expression}, {rest}",
            model=self.model,
            classify=self.options.classify,
            share=TEST_SHARE,
            seed=self.options.seed,
            searcher=call("job.searcher", **self.searcher_options()),
            changes="".join(["\n"] * bool(lines) + lines),
            picked=picked,
            shown='picked["features"], picked["params"]' if self.model else 'picked["formula"]',
        )


class Fit:
    """A plan's estimator, with its training rows and its held-out rows."""

    def __init__(self, plan: Plan) -> None:
        self.job, seed = plan.job(), plan.options.seed
        self.estimator = plan.searcher(self.job, split_tag(TEST_SHARE, seed))
        self.X_test, self.y_test = self.job.hold_out(TEST_SHARE, seed)
        self._seed = seed

    def perform(self) -> None:
        fit_on(self.estimator, self.job.data.X, self.job.data.y, self.job.data.groups)

    def returned(self) -> int:
        """The row of the front that the estimator predicts with."""
        model, front = self.estimator, self.estimator.front_
        if "formula" in front:
            return int((front["formula"] == model.formula_).argmax())
        return int((front["size"] == model.support_.sum()).argmax())

    def predict(self, index: int) -> Array:
        """On the held-out rows, by this row of the front. A model is fitted for the purpose."""
        member = self.estimator.front_.iloc[index]
        if "formula" in member:
            return member["formula"].predict(self.X_test)
        if index == self.returned():
            return self.estimator.predict(self.X_test)
        model, features = clone(self.job.estimator), list(member["features"])
        seeds = {name: self._seed for name in model.get_params() if name.endswith("random_state")}
        X, y = self.job.data.X[features], np.asarray(self.job.data.y)
        encode = Encoding.fit(X, features).transform
        model.set_params(**seeds | member["params"]).fit(encode(X), y)
        return model.predict(encode(self.X_test))


def _keyword(name: str, value: Any) -> str:
    text = pformat(value, width=90 - len(name), sort_dicts=False)
    return f"    {name}={indent(text, ' ' * (len(name) + 5)).lstrip()},\n"
