"""Every built-in conforms, and each check catches a component that is broken in its way."""

import random
import threading
import time
from typing import Any

import numpy as np
import pytest
from pydantic import PrivateAttr

import parsimon
from parsimon.testing import ConformanceError, check_component
from parsimon_core.registry import registry

BUILT_INS = [c for kind in registry().components.values() for c in kind.values()]
NEEDED = {"formulas": {"formulas": ("x0*x1",)}}


@pytest.mark.parametrize("component", BUILT_INS, ids=lambda c: f"{c.kind}-{c.name}")
def test_a_built_in_conforms(component):
    assert check_component(component(**NEEDED.get(component.name, {})))


def test_a_component_is_tried_wherever_its_needs_allow():
    selections, mutations = (registry().components[kind] for kind in ("selection", "mutation"))
    assert set(check_component(selections["rank"])) == {
        "features on vectors",
        "a minimum on vectors",
        "a formula on sums",
        "a formula on trees",
    }
    assert check_component(mutations["flip"]) == ["features on vectors"]


def selection(select, **attributes):
    return type("Broken", (parsimon.Selection,), {"select": select, **attributes})


def mutation(change, needs="vectors"):
    def mutate(self, genomes, representation, rng):
        return change(genomes)

    return type("Broken", (parsimon.Mutation,), {"mutate": mutate, "needs": frozenset({needs})})


def drawing(draw):
    return selection(lambda self, population, n, rng: draw(population, n, rng))


def halved_in_place(genomes):
    genomes *= 0.5
    return genomes


def shuffled_in_place(population, n, rng):
    rng.shuffle(population.order)
    return rng.choice(population.order, n)


def doubled(trees):
    add = np.array([(2, 2, 0, 0.0)], trees.nodes.dtype)
    for _ in range(3):
        trees = parsimon.Trees.of(np.concatenate([tree, tree, add]) for tree in trees)
    return trees


class Locked(parsimon.Selection):
    _lock: Any = PrivateAttr(default_factory=threading.Lock)

    def select(self, population, n, rng):
        return rng.integers(len(population), size=n)


class Forgetful(parsimon.Stop):
    _seen: int = 0

    def reason(self, search):
        self._seen += 1
        return "enough" if self._seen == 20 else None


class Hoarder(parsimon.Stop):
    def reason(self, search):
        self.state["seen"] = {len(search.history)}


class Relative(parsimon.Objective):
    needs = frozenset({"vectors"})

    def evaluate(self, genomes, bounds):
        return parsimon.Evaluation(genomes[:, 0] - genomes[:, 0].mean())


class Unfinished(parsimon.Selection): ...


BROKEN = [
    ("declaration", "abstract method.*select", Unfinished),
    ("declaration", "needs 'wings'", mutation(np.copy, needs="wings")),
    ("contract", "n indices", drawing(lambda p, n, rng: rng.integers(len(p), size=n + 1))),
    ("contract", "float64", drawing(lambda p, n, rng: rng.random(n))),
    ("contract", "a batch like", mutation(lambda genomes: genomes[:, 1:])),
    ("contract", "ZeroDivisionError", drawing(lambda p, n, rng: 1 / 0)),
    ("genomes", "got float64 and returned int64", mutation(lambda genomes: genomes.astype(int))),
    ("genomes", "NaN", mutation(lambda g: np.where(np.arange(g.shape[1]) < 2, g, np.nan))),
    ("genomes", "beyond `representation.limits`", mutation(doubled, needs="trees")),
    ("inputs", "`mutate`", mutation(halved_in_place)),
    ("inputs", "`select`", drawing(shuffled_in_place)),
    ("randomness", "numpy's global", drawing(lambda p, n, rng: np.random.choice(len(p), n))),  # noqa: NPY002
    ("randomness", "`random`", drawing(lambda p, n, rng: random.choices(p.order, k=n))),
    (
        "randomness",
        "its own",
        drawing(lambda p, n, rng: np.random.default_rng(0).choice(len(p), n)),
    ),
    ("randomness", "two results", mutation(lambda genomes: genomes * (time.perf_counter() % 1))),
    ("pickling", "lock", Locked),
    ("checkpoint", "differs from the unbroken", Forgetful),
    ("checkpoint", "not this set", Hoarder),
    ("batches", "alone differs", Relative),
    ("edges", "population of 2", drawing(lambda p, n, rng: rng.choice(p.order[: len(p) // 4], n))),
    ("edges", "one individual", drawing(lambda p, n, rng: rng.choice(p.order[:-1], n))),
]


@pytest.mark.parametrize(("check", "message", "component"), BROKEN)
def test_a_broken_component_is_caught_and_told_the_fix(check, message, component):
    with pytest.raises(ConformanceError, match=rf"(?s)^\[{check}\].*{message}.*\nFix: \w"):
        check_component(component)


class Bits(parsimon.Representation):
    offers = frozenset({"bits"})

    def sample(self, n, rng):
        return rng.random((n, 9)) < 0.5


def test_a_component_for_other_genomes_is_checked_on_them():
    flip = mutation(np.logical_not, needs="bits")
    assert check_component(Bits) == check_component(flip, representation=Bits()) == ["own genomes"]
    with pytest.raises(ConformanceError, match="got bool and returned int64"):
        check_component(mutation(lambda bits: 1 - bits, needs="bits"), representation=Bits())


def test_a_generator_that_is_derived_from_the_given_one_is_allowed():
    derived = drawing(lambda p, n, rng: np.random.default_rng(rng.integers(99)).choice(len(p), n))
    assert check_component(derived)
