import numba
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays

from lobula.drivers.kernels import cache
from lobula.drivers.kernels.basics import clip, cos, new_generators, sin, uniform
from lobula.drivers.kernels.lanes import (
    LANES,
    aligned_zeros,
    convert,
    exp,
    fma,
    least,
    load_row,
    log,
    look_up,
    maximum,
    minimum,
    rint,
    sqrt,
    store_row,
    total,
    where,
)


@numba.njit
def every_operation(given, results):
    a, b = load_row(given, 0), load_row(given, 1)
    either = where((a < b) & ~(a > 1) | (b > 50), a, 7)
    values = (a + b, 2 - a, a * b, a / (abs(b) + 1), -a, minimum(a, b), maximum(a, 0), either)
    more = (sqrt(abs(a)), sin(a), cos(a), rint(a), fma(a, b, 1), clip(a, -1.0, 1.0))
    powers = (exp(a * 0.01), log(abs(a) + 1))
    for row, value in enumerate(values + more + powers):
        store_row(results, row, value)
    return total(a), least(a)


@given(arrays(np.float32, (2, LANES), elements=st.floats(-100, 100, width=32)))
def test_lanes_compute_what_numpy_does(given_values):
    a, b = given_values.astype(float)
    either = np.where((a < b) & ~(a > 1) | (b > 50), a, 7)
    expected = [a + b, 2 - a, a * b, a / (abs(b) + 1), -a, np.minimum(a, b), a.clip(0), either]
    expected += [np.sqrt(abs(a)), np.sin(a), np.cos(a), np.rint(a), a * b + 1, a.clip(-1, 1)]
    expected += [np.exp(a / 100), np.log(abs(a) + 1)]
    results = np.empty((len(expected), LANES), np.float32)
    assert every_operation(given_values, results) == pytest.approx((a.sum(), a.min()), abs=1e-3)
    np.testing.assert_allclose(results, expected, rtol=1e-6, atol=1e-6)


def test_each_lane_looks_in_its_own_table():
    @numba.njit
    def gather(tables, places, found):
        store_row(found, 0, look_up(tables, convert(load_row(places, 0), np.int32)))

    rng = np.random.default_rng(0)
    tables, places = rng.integers(0, 256, (LANES, 50), np.uint8), rng.integers(0, 50, LANES)
    gather(tables, places.astype(np.float32), found := np.empty(LANES, np.float32))
    assert found.tolist() == tables[np.arange(LANES), places].tolist()


def test_random_numbers_are_uniform_and_unrelated():
    @numba.njit
    def draw(generators, samples):
        for row in range(len(samples)):
            store_row(samples, row, uniform(generators, 2.0, 4.0))

    draw(new_generators(np.random.default_rng(0)), samples := np.empty((20_000, LANES), np.float32))
    counts, _ = np.histogram(samples, 20, (2, 4))
    assert counts == pytest.approx(samples.size / 20, rel=0.02)
    across_lanes_and_time = np.corrcoef(np.hstack([samples[1:], samples[:-1]]).T)
    assert abs(across_lanes_and_time - np.eye(2 * LANES)).max() < 0.04


def test_arrays_start_on_a_cache_line():
    assert all(aligned_zeros((size, LANES), np.int8).ctypes.data % 64 == 0 for size in range(1, 20))


def test_the_cache_follows_the_files_that_kernels_call_into():
    names = {path.name for path in cache._sources("lobula.controllers.evolution.method.trials")}
    assert {"trials.py", "lanes.py", "altitude.py", "vision.py", "bodies.py"} <= names
    assert "station.py" not in names
