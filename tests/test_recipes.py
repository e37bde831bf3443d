from pathlib import Path

import pytest
from sklearn.linear_model import Ridge

from helpers import QUICK
from parsimon import ParsimonySearchCV, Recipe, RecipeError, SymbolicRegressor, minimize
from parsimon_core.registry import registry


@pytest.mark.parametrize("name", registry().recipes)
def test_a_recipe_survives_its_file(name):
    Recipe.load(name).save("saved.toml")
    assert Recipe.load("saved.toml") == Recipe.load(name)


def test_a_recipe_file_runs_like_the_keywords(table):
    Path("mine.toml").write_text(
        'scheme = "generational"\nselection = { name = "tournament", size = 3 }\n'
        'crossover = "subtree"\n'
    )
    same = Recipe(
        scheme="generational", selection={"name": "tournament", "size": 3}, crossover="subtree"
    )
    first, second = (SymbolicRegressor(recipe=r, **QUICK).fit(*table) for r in ("mine.toml", same))
    assert first.formula_ == second.formula_


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"selection": "turnament"}, "no selection 'turnament'; did you mean 'tournament'"),
        ({"selection": {"name": "tournament", "sise": 2}}, "'sise' .* did you mean 'size'"),
        ({"selection": {"name": "tournament", "size": 0}}, "size = 0 .* greater than or equal"),
        ({"selection": {"size": 2}}, "a dict with 'name'"),
        ({"selection": ["random"] * 3}, "at most 2"),
        ({"selection": []}, "needs 'selection'"),
        ({"recipe": "ehd_gp"}, "did you mean 'ehd-gp'"),
        ({"recipe": "nowhere.toml"}, "'nowhere.toml': no such file"),
        ({"recipe": "pso"}, "'vectors' needs .* 'trees', 'sums' would fit"),
        ({"functions": ["add", "sine"]}, "did you mean 'sin'"),
        ({"crossover": "blend_swap"}, "needs 'vectors'.*'subtree'.* would fit"),
        ({"mutation": "swap"}, "for permutations"),
        ({"population_size": 1}, "population_size = 1"),
        ({"max_time": float("nan")}, "max_time = nan"),
        ({"max_size": 0}, "max_size = 0"),
    ],
)
def test_a_bad_choice_is_refused_with_its_cause(table, options, message):
    with pytest.raises(RecipeError, match=message):
        SymbolicRegressor(**options).fit(*table)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("scheme = [", "invalid value"),
        ("format_version = 2", "format version of it is 2"),
        ('selecton = "random"', "did you mean 'selection'"),
        ('population_size = "many"', "population_size = 'many'"),
    ],
)
def test_a_broken_file_is_named(text, message):
    Path("broken.toml").write_text(text)
    with pytest.raises(RecipeError, match=f"'broken.toml'.*{message}"):
        Recipe.load("broken.toml")


def test_a_component_with_no_effect_is_refused():
    with pytest.raises(RecipeError, match=r"'tournament' would have no effect.*generational"):
        minimize(sum, [(0, 1)], recipe="pso", selection="tournament")


def test_replacing_a_scheme_drops_what_only_it_used(table):
    search = ParsimonySearchCV(Ridge(), scheme="swarm", max_generations=3, random_state=0)
    assert len(search.fit(*table).history_) == 3
    assert Recipe.load("hyb-parsimony").replace(scheme="swarm")["selection"] == ()
