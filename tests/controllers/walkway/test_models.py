import shutil
from functools import partial

import numpy as np
import PIL.Image
import pytest

from lobula.app.main import run
from lobula.controllers.networks.export import to_onnx
from lobula.controllers.networks.model import Model
from lobula.controllers.networks.training import JaxOps
from lobula.controllers.walkway.method.augmentation import varied
from lobula.controllers.walkway.method.class_table import IGNORED, WALKWAY_ONLY, ClassTable
from lobula.controllers.walkway.method.masks import overlap
from lobula.controllers.walkway.method.row_spacing import RowSpacing
from lobula.controllers.walkway.method.segmenter import GreyFilter, ModelSegmenter, square
from lobula.controllers.walkway.method.steering import (
    SILHOUETTES,
    SteeringClassifier,
    classifier_input,
)
from lobula.controllers.walkway.method.tiny_network import TinyLearner
from lobula.controllers.walkway.method.training_photos import TrainingPhoto, held_out
from lobula.controllers.walkway.service.park import render_dataset
from lobula.controllers.walkway.service.scoring import score
from lobula.controllers.walkway.service.training import train
from lobula.controllers.walkway.store.classes import ClassStore
from lobula.controllers.walkway.store.collection import Collection
from lobula.controllers.walkway.store.datasets import Example, Examples, from_dataset, from_folder
from lobula.controllers.walkway.store.models import open_segmenter
from lobula.drivers.errors import LobulaError
from lobula.drivers.sim.park import Park
from tests.photos import brightness_model, class_dataset, path_mask, path_photo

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
    learner = TinyLearner([], WALKWAY_ONLY, None, rng := np.random.default_rng(0))
    weights = {name: value + 0.02 for name, value in learner.weights.items()}
    image = rng.random((1, 3, *learner.picture_size), np.float32)
    shapes = image.shape, (1, 2, *learner.map_size)
    onnx = to_onnx(lambda graph, x: learner.define(graph, weights, x), *shapes, {})
    trained = learner.network(JaxOps(), weights, image)
    np.testing.assert_allclose(Model(onnx)(image), trained, rtol=1e-3)


def test_rows_go_where_the_walkway_is_and_come_back_to_their_place():
    heights = np.linspace(0, 1, 200)
    spacing = RowSpacing([np.broadcast_to(heights[:, None] > 0.6, (200, 80)).copy()])
    stretched = spacing.stretching(200, 40) @ heights
    assert (stretched > 0.6).mean() > 0.65
    np.testing.assert_allclose(
        (spacing.restoring(40, 200) @ stretched)[20:], heights[20:], atol=0.015
    )
    assert (RowSpacing([]).stretching(200, 40) @ heights > 0.6).mean() == 0.4


def test_varied_photos_keep_their_label_in_place_and_some_get_an_obstacle():
    rng, mask = np.random.default_rng(0), path_mask()
    photo = TrainingPhoto(np.dstack([mask * np.uint8(150)] * 3), mask.astype(np.uint8))
    views = [varied(photo, WALKWAY_ONLY, rng) for _ in range(20)]
    assert all(view.picture[view.classes == 1].mean() > 50 for view in views)
    assert 3 < sum(overlap(v.picture.max(axis=2) > 30, v.classes == 1) < 0.97 for v in views) < 15
    assert np.array_equal(photo.classes, mask)


def test_classes_of_several_folders_are_joined_by_name():
    first, second = {0: "unlabelled", 1: "Sky", 2: "path"}, {0: "background", 1: "Path", 2: "car"}
    table = ClassTable.of([first, second], {"path"})
    assert (table.names, table.values) == (("other", "Sky", "path", "car"), (0, 1, 2, 3))
    assert table.walkable == (False, False, True, False)
    assert table.places(first)[:4].tolist() == [IGNORED, 1, 2, IGNORED]
    assert table.places(second)[:3].tolist() == [0, 2, 3]
    assert ClassTable.from_json(table.as_json()) == table


def test_a_data_set_of_classes_gives_its_walkway_and_names_its_faults(tmp_path, workspace):
    folder = class_dataset(tmp_path / "set", 1)
    assert np.array_equal(from_folder(workspace, folder, ["PATH"]).labelled[0].mask(), path_mask())
    with pytest.raises(LobulaError, match="lists 'road'"):
        from_folder(workspace, folder, ["road"])
    (folder / "classes.txt").write_text("unlabelled\ngrass\n")
    with pytest.raises(LobulaError, match=r"0\.png holds the value 2, which .*classes\.txt lacks"):
        from_dataset(folder, all_classes=True).labelled[0].classes()
    (folder / "classes.txt").unlink()
    with pytest.raises(LobulaError, match=r"needs a file classes\.txt"):
        from_dataset(folder, all_classes=True)


def test_a_score_puts_the_worst_photo_first(tmp_path):
    folder = class_dataset(tmp_path / "set", 3)
    shutil.copy(folder / "masks/2.png", folder / "masks/1.png")
    found = score(brightness_model(tmp_path / "m.onnx"), from_dataset(folder, ["path"]))
    assert 0.6 < found.score < 0.9
    assert found.worst[0].photo == folder / "images/1.png"
    assert found.confusion.sum() == 3 * path_mask().size


@pytest.mark.slow
def test_all_classes_are_learned_from_two_folders_and_suggested(tmp_path, workspace, capsys):
    one, two = class_dataset(tmp_path / "one", 6), class_dataset(tmp_path / "two", 3, swapped=True)
    model, out = tmp_path / "m.onnx", tmp_path / "found"
    for line in (
        f"train {one} {two} --tiny --all-classes --walkable path --steps 150 --out {model}",
        f"segment {model} {two}/images --all-classes --out {out}",
        f"score {model} {two}",
        f"prelabel {model} {one}",
    ):
        assert run(["walkway", *line.split()]) == 0
    found = np.asarray(PIL.Image.open(out / "0.png"))
    assert (found == np.where(path_mask(), 2, 1)).mean() > 0.9
    assert "2 classes from 9 photos" in (said := capsys.readouterr().out)
    assert "over the classes of 3 photos" in said
    assert open_segmenter(model).score > 0.7
    path = ClassStore(workspace).read().named("path").id
    assert overlap(Collection(workspace, one).label("0.png").mask([path]), path_mask()) > 0.7


@pytest.mark.outside
def test_the_light_model_finds_a_path_of_another_park(tmp_path):
    render_dataset(tmp_path, 5, 5, 0)
    trained = train(from_dataset(tmp_path), "light")
    segmenter, park = ModelSegmenter(Model(trained.onnx)), Park(np.random.default_rng(5))
    assert overlap(segmenter.mask(park.read().image), park.true_mask) > 0.8
    assert segmenter.score == trained.held_out.score


def test_shadows_and_sky_do_not_change_what_the_steering_classifier_sees():
    marred = (view := square(path_mask(0.5))).copy()
    marred[:15, 5:50], marred[52:57, 31:38] = True, False
    assert np.array_equal(*(classifier_input(each, SILHOUETTES) for each in (view, marred)))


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
def test_offline_training_gives_the_tiny_model_and_says_so(tmp_path, offline):
    render_dataset(tmp_path, 24, 24, 0)
    (tmp_path / "images" / "park0000_0.jpg").write_bytes(b"")
    curves = []
    trained = train(
        from_dataset(tmp_path), "large", steps=300, report=lambda now: curves.append(now.details)
    )
    assert "cannot be downloaded" in trained.summary
    assert "A tiny model from 23 photos" in trained.summary
    assert trained.held_out.score > 0.6
    assert len(curves[-1]) >= 4
    assert trained.held_out.worst[0].picture.shape == (240, 320, 3)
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
    assert classifier.score == trained.held_out.score == 1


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


@pytest.mark.parametrize("has_softmax", [False, True])
def test_two_maps_give_the_same_chances_as_logits_and_after_a_softmax(has_softmax):
    def network(graph, picture):
        maps = graph.conv(picture, np.zeros((2, 3, 1, 1)), np.array([0.0, 3.0]))
        return graph.node("Softmax", maps, axis=1) if has_softmax else maps

    segmenter = ModelSegmenter(Model(to_onnx(network, (1, 3, 8, 8), (1, 2, 8, 8), {})))
    assert segmenter.chances(np.zeros((8, 8, 3), np.uint8)) == pytest.approx(0.9526, abs=1e-3)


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
