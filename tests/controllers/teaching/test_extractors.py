import json

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from lobula.app.main import run
from lobula.controllers.progress import unwatched
from lobula.controllers.teaching.method.extractors import TAPS, Extractor, FilterKind
from lobula.controllers.teaching.method.isodata import isodata
from lobula.controllers.teaching.service import simulated
from lobula.controllers.teaching.store.demonstrations import (
    write_recording,
)
from lobula.controllers.teaching.store.library import add, library
from lobula.drivers.address import Address
from lobula.drivers.device import STOP, Command, Reading
from tests.demonstrations import ROBOT, learned


@pytest.mark.parametrize(
    ("task", "kind"),
    [
        ("line", FilterKind.COLOUR),
        ("stripes", FilterKind.SPATIAL),
        ("crossing", FilterKind.TEMPORAL),
    ],
)
def test_each_simple_task_is_best_read_by_the_extractor_that_it_gave(
    tmp_path, workspace, task, kind
):
    simulated.demonstrate(Address.parse(f"sim://{task}"), 1, 5, tmp_path, workspace, unwatched)
    senses = learned(tmp_path, workspace).senses
    assert max(senses, key=lambda each: each.bits).extractor.kind is kind


@pytest.mark.slow
def test_a_generated_extractor_finds_the_colour_and_joins_the_library(tmp_path, workspace, capsys):
    rng, readings, command = np.random.default_rng(0), [], STOP
    for step in range(80):
        image, side = (
            rng.integers(60, 200, (54, 64, 1)).repeat(3, axis=2).astype(np.uint8),
            rng.integers(2),
        )
        image[:, 32 * side : 32 * side + 32, 2] += 40
        readings.append(Reading(image, {}, command, step / 10))
        command = Command(0.3 + 0.4 * side, 0.7 - 0.4 * side)
    write_recording(tmp_path / "blue" / "drive.mcap", ROBOT, readings)
    assert run(["teach", "generate", str(tmp_path / "blue"), "--kind", "Color", "--json"]) == 0
    assert json.loads(capsys.readouterr().out)[0]["bits"] > 0.9
    assert abs(library(workspace)[-1].weights[2]) > 0.6


@given(st.sampled_from(list(FilterKind)), st.integers(0, 999))
def test_a_filter_is_the_weighted_sum_that_it_claims(kind, seed):
    rng = np.random.default_rng(seed)
    clip, weights = (
        rng.integers(255, size=(5, 54, 64, 3), dtype=np.uint8),
        rng.normal(size=TAPS[kind]),
    )
    balanced = clip / (clip.mean(axis=(1, 2), keepdims=True) + 4)
    grey = balanced.mean(axis=3)
    inputs = {
        FilterKind.SPATIAL: grey[-1, 9:12, 19:22].ravel(),
        FilterKind.COLOUR: balanced[-1, 10, 20],
        FilterKind.TEMPORAL: grey[::-1, 10, 20],
    }
    total = inputs[kind] @ weights
    found = Extractor(name="x", kind=kind, weights=weights.tolist()).pictures(clip[None])[0, 10, 20]
    assert found == pytest.approx(
        max(total, 0) if kind is FilterKind.COLOUR else abs(total), abs=1e-3
    )


def test_isodata_finds_how_many_clusters_there_are():
    rng = np.random.default_rng(0)
    points = np.vstack(
        [rng.normal(centre, 0.03, (50, 2)) for centre in ((0, 0), (1, 0.3), (0.2, 0.6), (1, 1))]
    )
    assert isodata(points, 0.1, 0.2, 5).tolist() == np.repeat(range(4), 50).tolist()


def test_an_extractor_replaces_only_one_from_the_same_folder(tmp_path, workspace):
    shipped = len(library(workspace))
    for red, parent in enumerate(("monday", "tuesday", "monday")):
        made = Extractor(name="colour from laps", kind=FilterKind.COLOUR, weights=(red, 1, 1))
        add(made, tmp_path / parent / "laps", workspace)
    assert sorted(each.weights[0] for each in library(workspace)[shipped:]) == [1, 2]
