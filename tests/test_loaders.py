"""Damaged text and files load, or get a ParsimonError. benchmarks/fuzz.py searches for longer."""

import pytest
from hypothesis import Phase, given, settings
from hypothesis import strategies as st

from fuzz_targets import TARGETS


@pytest.mark.parametrize("name", TARGETS)
def test_damage_gives_no_other_error(name):
    target = TARGETS[name]()
    for seed in target.seeds:
        target.load(seed)

    @settings(max_examples=25, phases=[Phase.generate])  # a smaller seed would tell nothing
    @given(st.sampled_from(target.seeds), st.integers(0, 10**6), st.binary(max_size=3))
    def check(seed, place, noise):
        cut = place % len(seed)
        target.attempt(seed[:cut] + noise + seed[cut + 1 :])
        target.attempt(target.changed(seed, place) or seed[:cut])

    check()
