"""The core, driven through a representation that it has never heard of."""

import itertools
import time

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import parsimon
from helpers import population
from parsimon import Evaluation, ParsimonError, PluginError, Population, Recipe, RecipeError, Search
from parsimon_core.front import challengers, non_dominated
from parsimon_core.state import restore, snapshot
from parsimon_plugins.generic import FunctionProblem

ANGLES = np.random.default_rng(0).permutation(12) * 2 * np.pi / 12
CITIES = np.column_stack([np.cos(ANGLES), np.sin(ANGLES)])
SHORTEST = 12 * 2 * np.sin(np.pi / 12)  # round the polygon


class Permutations(parsimon.Representation):
    n: int

    def sample(self, n, rng):
        return rng.permuted(np.tile(np.arange(self.n), (n, 1)), axis=1)


class Reverse(parsimon.Mutation):
    def mutate(self, genomes, representation, rng):
        mutants = genomes.copy()
        for tour in mutants:
            first, last = np.sort(rng.integers(len(tour) + 1, size=2))
            tour[first:last] = tour[first:last][::-1]
        return mutants


def tour_length(tour):
    return np.linalg.norm(CITIES[tour] - CITIES[np.roll(tour, 1)], axis=1).sum()


def tours(function=tour_length, observers=(), **changes):
    recipe = Recipe(
        representation=Permutations(n=12),
        initialiser="sample",
        objective="function",
        scheme="generational",
        selection="tournament",
        mutation="swap",
        complexity="size",
        choice="lowest_loss",
        population_size=30,
        max_generations=10,
    )
    return Search(recipe.replace(**changes), FunctionProblem(function), seed=0, observers=observers)


@pytest.mark.parametrize("mutation", ["swap", Reverse(), ["swap", Reverse(weight=3)]])
def test_a_users_representation_solves_a_tour(mutation):
    result = parsimon.search(
        tour_length, representation=Permutations(n=12), mutation=mutation, random_state=0
    )
    assert sorted(result.best) == list(range(12))
    assert result.loss == pytest.approx(SHORTEST)
    assert result.history["best_loss"].is_monotonic_decreasing


def test_an_objective_can_score_whole_batches():
    class Tours(parsimon.Objective):
        def evaluate(self, genomes, bounds):
            return Evaluation(np.array([tour_length(tour) for tour in genomes]))

    options = {"representation": Permutations(n=12), "mutation": "swap", "random_state": 1}
    batched, single = (
        parsimon.search(objective, max_generations=9, **options)
        for objective in (Tours(), tour_length)
    )
    assert batched.history.equals(single.history)


def test_breaking_and_going_on_equals_an_unbroken_run():
    broken, whole = tours(), tours()
    assert [g.number for g in itertools.islice(broken, 4)] == [0, 1, 2, 3]
    assert [g.number for g in broken] == [4, 5, 6, 7, 8, 9]
    list(whole)
    assert broken.history == whole.history
    assert whole.stop_reason == "max_generations"


def test_a_stop_is_heard_within_a_generation():
    def slow(tour):
        time.sleep(0.01)
        search.stop()
        return tour_length(tour)

    search = tours(slow, population_size=500)
    assert len(list(search)) == 1
    assert search.evaluations < 100
    assert search.best.loss[0] == tour_length(search.best.genomes[0])


def test_max_time_ends_a_search():
    search = tours(max_time=0.05, max_generations=10**9)
    list(search)
    assert search.stop_reason == "max_time"


def test_observers_see_the_start_each_generation_and_a_failure():
    seen = []

    class Watcher:
        @parsimon.hookimpl
        def parsimon_run_started(self):
            seen.append("started")

        @parsimon.hookimpl
        def parsimon_generation_finished(self, generation):
            seen.append(generation.number)

        @parsimon.hookimpl
        def parsimon_run_finished(self, error):
            seen.append(type(error))

    def fail():
        with tours(observers=[Watcher()], max_generations=2) as search:
            list(search)
            raise KeyError

    with pytest.raises(KeyError):
        fail()
    assert seen == ["started", 0, 1, KeyError]


def test_a_swap_starts_that_component_afresh_and_keeps_the_rest():
    search = tours(stop={"name": "stagnation", "patience": 99})
    list(itertools.islice(search, 3))
    before = dict(search.recipe["stop"][0].state)
    search.swap(mutation=Reverse())
    assert search.recipe["stop"][0].state == before != {}
    search.swap(stop="stagnation")
    assert search.recipe["stop"][0].state == {}
    assert len(list(search)) == 7
    assert [swap["generation"] for swap in search.swaps] == [3, 3]
    with pytest.raises(RecipeError, match="representation cannot change"):
        search.swap(representation=Permutations(n=5))


@pytest.mark.parametrize("stop_after", [91, 100, 120])
def test_a_steered_search_replays_from_its_saved_recipe(stop_after):
    calls = itertools.count(1)

    def interrupted(tour):
        if next(calls) == stop_after:
            search.request_stop()
        return tour_length(tour)

    parsimon.register(Permutations)
    search = tours(interrupted, max_generations=99)
    for generation in search:
        if generation.number == 1:
            search.swap(selection={"name": "rank", "pressure": 1.5}, population_size=20)
    search.replay().save("steered.toml")
    again = Search(Recipe.load("steered.toml"), FunctionProblem(tour_length), seed=0)
    list(again)
    assert (search.stop_reason, again.stop_reason) == ("requested", "stop_at")
    assert again.history == search.history
    assert again.population.genomes.tolist() == search.population.genomes.tolist()


def test_swaps_in_a_recipe_are_checked_first_and_survive_a_checkpoint():
    with pytest.raises(RecipeError, match="mutation 'hoist' needs 'trees'"):
        tours(swaps=[{"generation": 5, "mutation": "hoist"}])
    with pytest.raises(RecipeError, match="selection"):
        Recipe(swaps=[{"generation": 5, "selection": float("inf")}])
    with pytest.raises(RecipeError, match="no setting 'self'"):
        Recipe().replace(swaps=[{"generation": 5, "self": 1}])
    swaps = [{"generation": 2, "stop": "stagnation"}, {"generation": 6, "selection": "random"}]
    whole, broken, resumed = (tours(swaps=swaps) for _ in range(3))
    list(whole), list(itertools.islice(broken, 4))
    restore(resumed, snapshot(broken))
    list(resumed)
    assert (resumed.history, resumed.swaps) == (whole.history, whole.swaps)
    assert [swap["generation"] for swap in whole.swaps] == [2, 6]


@pytest.mark.parametrize(
    ("text", "limit"),
    [
        ("#" * 1_000_001, "1,000,000 bytes"),
        ("a=" + "[" * 40 + "]" * 40, "32 levels"),
        ("a=" + "[" * 9000, "32 levels"),
        ("mutation=[" + "'swap'," * 1001 + "]", "1,000 components"),
    ],
    ids=["size", "nesting", "recursion", "components"],
)
def test_a_recipe_beyond_a_limit_is_refused(tmp_path, text, limit):
    (tmp_path / "large.toml").write_text(text)
    with pytest.raises(RecipeError, match=limit):
        Recipe.load("large.toml")


def test_failures_are_counted_and_never_best():
    def picky(tour):
        if tour[0] < 4:
            raise ValueError("no start there")
        return -np.inf if tour[0] < 8 else tour_length(tour)

    search = tours(picky)
    list(search)
    assert search.best.genomes[0][0] >= 8
    assert set(search.failures) == {"ValueError: no start there", "the loss is not finite"}
    with pytest.raises(ParsimonError, match="All 30 candidates failed: ZeroDivisionError"):
        list(tours(lambda tour: 1 / 0))


@pytest.mark.parametrize("scheme", ["generational", "offspring_selection"])
@pytest.mark.parametrize("moment", ["veto", "admit"])
def test_bloat_controls_keep_children_out(scheme, moment):
    class Gate(parsimon.BloatControl):
        def veto(self, children, search, rng):
            return np.full(len(children), moment == "veto")

        def admit(self, children, search, rng):
            return np.full(len(children), moment != "admit")

    search = tours(scheme=scheme, bloat_control=Gate(), max_generations=3)
    first, *_, last = [{tuple(tour) for tour in g.population.genomes} for g in search]
    assert last <= first
    assert len(search.population) == 30
    assert (search.evaluations == 30) == (moment == "veto")


def test_a_refinement_improves_the_survivors():
    class Solve(parsimon.Refinement):
        def refine(self, population, search, rng):
            return population.put(np.array([0]), search.evaluate(ANGLES.argsort()[None]))

    search = tours(refinement=Solve(), max_generations=1)
    list(search)
    assert search.best.loss[0] == pytest.approx(SHORTEST)


def test_malformed_returns_name_the_component():
    class Greedy(parsimon.Selection):
        def select(self, population, n, rng):
            return np.full(n, len(population))

    class Lossy(parsimon.Mutation):
        def mutate(self, genomes, representation, rng):
            return genomes[1:]

    with pytest.raises(PluginError, match="selection 'greedy'"):
        list(tours(selection=Greedy()))
    with pytest.raises(PluginError, match="mutation 'lossy'"):
        list(tours(mutation=Lossy()))


def test_columns_follow_their_individuals():
    swarm = population([3, 1, 2], velocity=[30, 10, 20])
    assert swarm.take(swarm.order)["velocity"].tolist() == [10, 20, 30]
    changed = swarm.put(np.array([2]), population([7]))
    assert (changed.loss.tolist(), changed["velocity"].tolist()) == ([3, 1, 7], [30, 10, 20])
    assert Population.join([swarm, swarm.take([1])])["velocity"].tolist() == [30, 10, 20, 10]


small = st.integers(0, 4)


@given(st.lists(st.tuples(small, small, small), min_size=2, max_size=30), st.integers(1, 2))
def test_the_front_is_what_nothing_as_simple_beats(rows, measures):
    points = {(row[:measures], row[2]) for row in rows}
    expected = {
        p for p in points if not any(q != p and q[0] <= p[0] and q[1] <= p[1] for q in points)
    }
    everyone = population([row[2] for row in rows], [row[:measures] for row in rows])
    early, late = non_dominated(everyone.take(slice(1))), everyone.take(slice(1, None))
    front = non_dominated(Population.join([early, late.take(challengers(early, late))]))
    assert sorted(expected) == [
        (tuple(c), loss) for c, loss in zip(front.complexity, front.loss, strict=True)
    ]
