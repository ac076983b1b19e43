from functools import partial

import numpy as np
import PIL.Image
import pytest

from lobula.controllers.networks.export import to_onnx
from lobula.controllers.networks.model import Model
from lobula.controllers.networks.ops import new_weights
from lobula.controllers.networks.training import JaxOps
from lobula.controllers.walkway.job import NO_WALKWAY, WalkwayFollower
from lobula.controllers.walkway.method import segmenter_networks as networks
from lobula.controllers.walkway.method.masks import overlap
from lobula.controllers.walkway.method.segmenter import GreyFilter, ModelSegmenter, square
from lobula.controllers.walkway.method.steering import SteeringClassifier
from lobula.controllers.walkway.method.training_photos import held_out
from lobula.controllers.walkway.service.park import render_dataset, run_trials
from lobula.controllers.walkway.service.training import train
from lobula.controllers.walkway.store.datasets import Example, Examples, from_dataset
from lobula.controllers.walkway.store.models import open_segmenter
from lobula.drivers.device import STOP, Reading
from lobula.drivers.errors import LobulaError
from lobula.drivers.sim.park import Park
from tests.photos import path_mask, path_photo

LEANS = {"left": -0.6, "straight": 0, "right": 0.6}


def sorted_masks(count):
    rng = np.random.default_rng(0)
    return Examples(
        [
            Example(
                f"{action}{n}.png", None, partial(path_mask, lean + rng.normal(0, 0.05)), action
            )
            for action, lean in LEANS.items()
            for n in range(count)
        ]
    )


def test_the_exported_network_computes_what_was_trained():
    rng = np.random.default_rng(0)
    weights = {
        name: value + 0.02 for name, value in new_weights(networks.LIGHT_SHAPES, rng).items()
    }
    image = rng.random((1, 3, *networks.LIGHT_SIZE), np.float32)
    onnx = to_onnx(
        lambda graph, x: networks.light(graph, weights, x),
        image.shape,
        (1, 1, *networks.LIGHT_MAP),
        {},
    )
    np.testing.assert_allclose(
        Model(onnx)(image), networks.light(JaxOps(), weights, image), rtol=1e-3
    )


def test_whole_sequences_or_their_ends_are_held_out():
    assert (
        held_out([f"walk{walk}_{frame}.jpg" for walk in range(5) for frame in range(4)])
        == [False] * 16 + [True] * 4
    )
    assert held_out([f"{frame}.jpg" for frame in range(10)]) == [False] * 8 + [True] * 2
    days = [f"{day}012019142{second:03}-1.jpg" for day in (11, 12) for second in range(5)]
    assert held_out(days) == [False, False, False, False, True] * 2
    assert held_out(["only.jpg"]) == [False]


@pytest.mark.slow
def test_offline_training_gives_the_light_model_and_says_so(tmp_path, offline):
    render_dataset(tmp_path, 24, 24, 0)
    (tmp_path / "images" / "park0000_0.jpg").write_bytes(b"")
    curves = []
    trained = train(
        from_dataset(tmp_path), "large", steps=300, report=lambda now: curves.append(now.details)
    )
    assert "cannot be downloaded" in trained.summary
    assert "from 23 photos" in trained.summary
    assert trained.score > 0.6
    assert len(curves[-1]) >= 4
    assert trained.confusion.sum() == len(trained.worst) * 108 * 144
    park = Park(np.random.default_rng(5))
    assert (
        overlap(ModelSegmenter(Model(trained.onnx)).mask(park.read().image), park.true_mask) > 0.7
    )


@pytest.mark.parametrize("kind", ["steering", "original"])
@pytest.mark.slow
def test_both_classifiers_learn_to_steer(kind):
    trained = train(sorted_masks(13 if kind == "original" else 5), kind)
    classifier = SteeringClassifier(Model(trained.onnx))
    assert [classifier.action(square(path_mask(lean))) for lean in LEANS.values()] == list(LEANS)
    assert trained.score == 1 == trained.confusion.trace() / trained.confusion.sum()


def test_too_little_to_learn_from_is_said():
    with pytest.raises(LobulaError, match="sorted as right or straight"):
        train(Examples(sorted_masks(2).labelled[:2]), "steering")


def test_the_grey_filter_goes_by_the_first_frame():
    grey, picture = GreyFilter(), path_photo(size=(240, 320))
    view = grey.view(mask := grey.mask(picture))
    assert overlap(mask[:, 80:], path_mask(size=(240, 320))[:, 80:]) > 0.9
    assert (view.shape, view[:21].any(), mask[:, :80].any()) == ((64, 64), False, False)
    assert not grey.mask(picture // 2).any()
    assert GreyFilter().mask(picture // 2).any()


@pytest.mark.parametrize(
    ("network", "shape", "result", "cause"),
    [
        (lambda graph, x: x, (1, 10), (1, 10), "takes one RGB picture"),
        (lambda graph, x: x, (1, 3, 8, 8), (1, 3, 8, 8), r"gives \(1, 3, 8, 8\)"),
    ],
)
def test_a_model_of_the_wrong_shape_is_explained(network, shape, result, cause):
    onnx = to_onnx(network, shape, result, {})
    with pytest.raises(LobulaError, match=cause):
        ModelSegmenter(Model(onnx))
    with pytest.raises(LobulaError, match="takes one mask"):
        SteeringClassifier(Model(onnx))


def test_a_users_own_model_works_and_other_files_are_refused(tmp_path):
    onnx = to_onnx(lambda graph, x: graph.mean(x, (3,)), (1, 60, 80, 3), (1, 60, 80, 1), {})
    assert overlap(ModelSegmenter(Model(onnx)).mask(path_photo()), path_mask()) > 0.9
    PIL.Image.fromarray(path_photo()).save(path := tmp_path / "a.onnx", "PNG")
    with pytest.raises(LobulaError, match="not an ONNX model"):
        open_segmenter(path)
    with pytest.raises(LobulaError, match="newer Lobula"):
        Model(to_onnx(lambda graph, x: x, (1,), (1,), {"lobula_version": "2"}))


@pytest.mark.slow
def test_the_starter_model_completes_a_path_without_any_download(offline):
    assert run_trials("starter", None, trials=1, seed=7).completed_share == 1


def test_it_turns_towards_the_walkway_and_stops_without_one():
    follower, park = WalkwayFollower("starter"), Park(np.random.default_rng(3))
    follower.prepare(park.description)
    for turned_rad in (0.5, -0.5):
        park._place(20, 0, turned_rad)
        command = follower.step(park.read(), park.description)
        assert (command.left - command.right) * turned_rad > 0.05
    park._place(20, 15, 1.5)
    assert follower.step(park.read(), park.description) == STOP
    assert follower.decision.action == NO_WALKWAY
    with pytest.raises(LobulaError, match="line camera"):
        follower.step(Reading(np.zeros((1, 64), np.uint8)), park.description)
