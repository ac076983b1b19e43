"""The list of classes, what goes by it, and pre-labelling."""

import json
import threading
from dataclasses import replace

import numpy as np
import pytest

from lobula.app.main import run
from lobula.controllers.walkway.service.training import train
from lobula.controllers.walkway.store.classes import WALKWAY, ClassStore
from lobula.controllers.walkway.store.collection import Collection
from lobula.controllers.walkway.store.datasets import from_collection
from lobula.controllers.walkway.store.label import Label, State, are_alike
from lobula.drivers.errors import LobulaError
from tests.photos import SIZE, done, path_mask, photo_folder


@pytest.fixture
def classes(workspace, capsys):
    def classes(*words):
        assert run(["walkway", "classes", *words, "--json"]) == 0
        listed = json.loads(capsys.readouterr().out)["classes"]
        return {each.pop("name"): each for each in listed}

    return classes


def test_the_commands_edit_a_class_and_it_keeps_its_id(classes):
    assert list(classes("list")) == ["walkway"]
    classes("add", "road")
    classes("edit", "ROAD", "--name", "Straße", "--colour", "#AA0011", "--walkable")
    assert classes("remove", "straße")["Straße"]["removed"]
    assert classes("add", "car")["car"]["id"] == 3
    back = classes("add", "Straße")["Straße"]
    assert back == {"id": 2, "colour": "#aa0011", "walkable": True, "removed": False}


@pytest.mark.parametrize(
    ("words", "cause"),
    [
        (["add", "Walkway"], "Another class is called 'walkway'"),
        (["add", " "], "needs a name"),
        (["add", "two\nlines"], "needs a name"),
        (["add", "car", "--colour", "red"], "'red' is no colour"),
        (["edit", "road", "--walkable"], "There is no class 'road'"),
        (["edit", "walkway", "--name", "road"], "A removed class is called 'road'"),
        (["remove", "walkway"], "The last class"),
    ],
)
def test_a_bad_edit_is_refused_and_changes_nothing(classes, capsys, words, cause):
    classes("add", "road")
    before = classes("remove", "road")
    assert run(["walkway", "classes", *words]) != 0
    assert cause in capsys.readouterr().err
    assert classes("list") == before


@pytest.mark.parametrize(
    ("old", "new", "cause"), [("{", "[", "damaged"), (": 1,", ": 9,", "newer")]
)
def test_a_list_that_cannot_be_read_is_never_replaced(workspace, old, new, cause):
    (store := ClassStore(workspace)).add("road")
    store.path.write_text(text := store.path.read_text().replace(old, new, 1))
    with pytest.raises(LobulaError, match=cause):
        store.add("car")
    assert store.path.read_text() == text


def test_windows_that_race_lose_no_class(workspace):
    def add(window):
        for number in range(3):
            ClassStore(workspace).add(f"{window} {number}")

    threads = [threading.Thread(target=add, args=(window,)) for window in "abc"]
    for thread in threads:
        thread.start()
    for thread in threads:
        thread.join()
    assert ClassStore(workspace).read().ids == tuple(range(1, 11))


def test_training_goes_by_the_walkable_classes_as_they_are_now(workspace, tmp_path):
    store, collection = (
        ClassStore(workspace),
        Collection(workspace, photo_folder(tmp_path / "p", 1)),
    )
    road = store.add("road").id
    image = np.where(path_mask(), WALKWAY, road).astype(np.uint8)
    collection.save("0.png", Label.of_classes(image, State.DONE))

    def example():
        return from_collection(collection).labelled[0]

    assert np.array_equal(example().mask(), path_mask())
    store.edit(road, walkable=True)
    assert example().mask().all()
    store.edit(WALKWAY, removed=True)
    assert np.array_equal(example().mask(), ~path_mask())
    assert example().label().class_ids == (road,)
    store.edit(road, walkable=False)
    with pytest.raises(LobulaError, match="No class is marked as walkable"):
        train(from_collection(collection), "light")
    store.add("walkway")
    assert np.array_equal(example().label().classes, image)


def test_a_suggestion_that_was_discarded_meanwhile_can_still_be_accepted(workspace, tmp_path):
    folder = photo_folder(tmp_path / "photos", 1)
    ours, theirs = Collection(workspace, folder), Collection(workspace, folder)
    theirs.save("0.png", Label.of_mask(path_mask(), State.SUGGESTED))
    ours.label("0.png")
    theirs.save("0.png", None)
    ours.save("0.png", done(path_mask()))
    assert theirs.states() == {"0.png": (State.DONE, "")}


def test_prelabels_replace_no_label_and_are_none(workspace, tmp_path, capsys):
    collection = Collection(workspace, folder := photo_folder(tmp_path / "photos", 4))
    (folder / "broken.png").touch()
    kept = {
        "0.png": Label.of_mask(np.zeros(SIZE, bool), State.EDITED),
        "1.png": replace(done(path_mask()), imported=True),
    }
    for name, label in kept.items():
        collection.save(name, label)
    assert collection.label("3.png") is None
    path = ClassStore(workspace).add("path").id
    for options, class_id in (([], WALKWAY), (["--class", "path"], path)):
        assert run(["walkway", "prelabel", "starter", str(folder), "--json", *options]) == 0
        result = json.loads(capsys.readouterr().out)
        assert (result["suggested"], result["kept"], result["skipped"]) == (2, 2, ["broken.png"])
        suggestion = Collection(workspace, folder).label("2.png")
        assert (suggestion.state, suggestion.class_ids) == (State.SUGGESTED, (class_id,))
    assert [each.name for each in from_collection(collection).labelled] == ["1.png"]
    collection.save("3.png", done(path_mask()))  # by a user who had not seen the suggestion
    for name, label in kept.items():
        assert not collection.adopt(name, suggestion)
        assert are_alike(collection.label(name), label)
    assert collection.adopt("2.png", kept["1.png"])
