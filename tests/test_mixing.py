"""Every built-in component against every recipe: it changes the search, or it is refused first."""

import numpy as np
import pytest
from sklearn.linear_model import Ridge

import parsimon
from parsimon import ParsimonySearchCV, Recipe, RecipeError, SymbolicRegressor
from parsimon_core.registry import registry

STACKED = ("bloat_control", "function")
#: Short runs need short patience.
PARAMETERS = {"stagnation": {"patience": 1}, "validation_stagnation": {"patience": 1}}
PARAMETERS |= {"same_choice": {"patience": 1}, "settled": {"patience": 1}}
RNG = np.random.default_rng(0)
X = RNG.uniform(1, 2, (60, 16))
Y = X[:, 0] * X[:, 1] + X[:, 2] + 0.3 * RNG.normal(size=60)


class Trace:
    """Everyone who lived, and what came out."""

    def __init__(self):
        self.seen, self.started = [], False

    @parsimon.hookimpl
    def parsimon_run_started(self):
        self.started = True

    @parsimon.hookimpl
    def parsimon_generation_finished(self, generation):
        self.seen.append(b"".join(genome.tobytes() for genome in generation.population.genomes))


def estimator_for(name):
    small = {"population_size": 16, "max_generations": 6}
    if "trees" in Recipe.load(name)["representation"][0].offers:
        return SymbolicRegressor(recipe=name, **small)
    return ParsimonySearchCV(Ridge(), recipe=name, cv=3, **small)


def traced(estimator, recipe, seed, trace):
    registry().plugins.append(trace)
    try:
        estimator.set_params(recipe=recipe, random_state=seed).fit(X, Y)
    finally:
        registry().plugins.remove(trace)
    return trace.seen, estimator.outcome(), estimator.front_["loss"].tolist()


@pytest.mark.parametrize("name", registry().recipes)
def test_each_component_changes_the_search_or_is_refused_with_a_reason(name):
    estimator = estimator_for(name)
    base, idle, changed, plain = estimator.full_recipe(), [], set(), {}
    own = {(part.kind, part.name) for part in base}
    if ("complexity", "features") in own:  # found by itself; and a mask's size is its features
        own |= {("model", "ridge"), ("complexity", "size")}
    for kind, components in registry().components.items():
        for component in components.keys() - {n for k, n in own if k == kind}:
            given = [{"name": component, **PARAMETERS.get(component, {})}]
            given += base[kind] if kind in STACKED else ()
            for seed in range(60):  # a run this short often ends before a component has had its say
                trace = Trace()
                try:
                    mixed = traced(estimator, base.replace(**{kind: given}), seed, trace)
                except RecipeError as refusal:
                    reason = str(refusal)
                else:
                    if seed not in plain:
                        plain[seed] = traced(estimator, base, seed, Trace())
                    if mixed != plain[seed]:
                        changed.add(component)
                        break
                    continue
                assert not trace.started
                assert component in reason or kind in ("representation", "objective", "scheme")
                break
            else:
                idle.append(f"{kind} {component}")
    assert idle == []
    crossing = {"parsimony_rerank", "tarpeian", "dynamic_limit", "tournament_pruning"}
    if base["selection"]:
        crossing |= {"offspring_selection", "nsga2"}
    assert crossing <= changed | {n for _, n in own}


@pytest.mark.parametrize("name", [n for n in registry().recipes if Recipe.load(n)["bloat_control"]])
def test_the_papers_recipes_have_no_idle_bloat_control(name):
    estimator = estimator_for(name).set_params(max_generations=15)
    base = estimator.full_recipe()
    for control in base["bloat_control"]:
        without = base.replace(bloat_control=[c for c in base["bloat_control"] if c is not control])
        assert any(
            traced(estimator, base, seed, Trace()) != traced(estimator, without, seed, Trace())
            for seed in range(5)
        )
