import cv2
import numpy as np
import PIL.Image
import pytest
import yaml

from lobula.controllers.walkway.method.class_table import IGNORED, ClassTable
from lobula.controllers.walkway.method.masks import overlap
from lobula.controllers.walkway.service.exporting import export_labels
from lobula.controllers.walkway.store.classes import ClassStore
from lobula.controllers.walkway.store.collection import Collection
from lobula.controllers.walkway.store.datasets import from_folder
from lobula.controllers.walkway.store.formats.polygons import outlines
from lobula.controllers.walkway.store.formats.writing import split_by_sequence
from lobula.controllers.walkway.store.label import Label, State
from lobula.controllers.workspace import Workspace
from tests.data_sets import BIN, PLANTER, ROAD, DataSet, area, photo
from tests.photos import SIZE, done

OBJECTS = [
    ("walkway", area(ROAD) & ~area(PLANTER)),
    ("no", area(BIN)),
    ("no", area(np.add(BIN, (36, 0)))),  # which touches the other
]


@pytest.fixture
def collection(workspace, tmp_path):
    DataSet(tmp_path / "photos", workspace).put({"a.avif": photo()})
    ids = (store := ClassStore(workspace)).ensure(["gone", "walkway", "no"])
    store.edit(ids["gone"], removed=True)
    objects = [(ids[name], mask) for name, mask in [("gone", area(PLANTER)), *OBJECTS]]
    collection = Collection(workspace, tmp_path / "photos")
    collection.save("a.avif", Label.of_objects(SIZE, objects, State.DONE))
    return collection


@pytest.mark.parametrize("kind", ["coco", "coco-rle", "labelme", "voc", "yolo"])
def test_classes_and_touching_objects_reach_another_workspace(collection, tmp_path, kind):
    export_labels(collection, kind, tmp_path / "all", all_classes=True)
    found = DataSet(tmp_path / "all", Workspace(tmp_path / "other")).objects()
    assert [name for name, _ in found] == [name for name, _ in OBJECTS]
    assert min(overlap(a[1], b[1]) for a, b in zip(found, OBJECTS, strict=True)) > 0.98
    export_labels(collection, kind, tmp_path / "one")
    ((name, mask),) = DataSet(tmp_path / "one", Workspace(tmp_path / "other")).objects()
    assert name == "walkway"
    assert overlap(mask, OBJECTS[0][1]) > 0.98


def test_a_data_set_of_all_classes_has_indices_into_its_list(collection, tmp_path):
    export_labels(collection, "png", out := tmp_path / "out", all_classes=True)
    assert (out / "classes.txt").read_text().split() == ["background", "walkway", "no"]
    legend = from_folder(collection.workspace, out, all_classes=True).labelled[0].legend
    assert ClassTable.of([legend], ()).places(legend)[0] != IGNORED
    true = OBJECTS[0][1] + 2 * (OBJECTS[1][1] | OBJECTS[2][1])
    assert np.array_equal(PIL.Image.open(out / "masks/a.png"), true)
    with PIL.Image.open(out / "images/a.jpg") as copy:
        assert copy.format == "JPEG"


def test_a_yolo_export_names_its_splits_and_classes(workspace, tmp_path):
    names = ["train/1.jpg", "train/2.jpg", "valid/1.jpg"]
    DataSet(tmp_path / "set", workspace).put({name: photo(n) for n, name in enumerate(names)})
    collection = Collection(workspace, tmp_path / "set")
    for name in names:
        collection.save(name, done(area(ROAD)))
    export_labels(collection, "yolo", out := tmp_path / "out")
    document = yaml.safe_load((out / "data.yaml").read_text())
    assert document["names"] == {0: "walkway"}
    lists = [(out / document[split]).read_text().split() for split in ("train", "val")]
    assert lists == [["./images/train_1_jpg.jpg", "./images/2.jpg"], ["./images/valid_1_jpg.jpg"]]
    assert list(DataSet(tmp_path, workspace).masks(None, "set", "out")) == [
        names[n] for n in (1, 0, 2)
    ]


@pytest.mark.parametrize(
    ("lengths", "held"),
    [
        ({"a_": 10}, ["a_8", "a_9"]),
        ({"a_": 3, "b_": 2}, ["b_0", "b_1"]),
        ({"a/": 6, "b/": 2, "c/": 2}, ["c/0", "c/1"]),
        ({"a_": 30, "b_": 1}, ["a_25", "a_26", "a_27", "a_28", "a_29", "b_0"]),
        ({"train/": 2, "test/": 2}, ["train/1"]),
        ({"a_": 1}, []),
        ({"20270101120": 8, "20270102120": 2}, ["202701021200", "202701021201"]),
    ],
)
def test_validation_takes_whole_sequences_or_the_end_of_one(lengths, held):
    stems = [f"{prefix}{n}" for prefix, count in lengths.items() for n in range(count)]
    splits = split_by_sequence([f"{stem}.jpg" for stem in stems])
    assert [stem for stem, split in zip(stems, splits, strict=True) if split == "val"] == held


def test_polygons_have_few_corners_and_no_specks():
    mask = np.zeros((1500, 2000), np.uint8)
    cv2.ellipse(mask, (1000, 800), (700, 400), 20, 0, 360, 1, -1)
    mask[::97, ::89] ^= 1
    (polygon,) = outlines(mask > 0)
    assert len(polygon) < 150
    assert overlap(cv2.fillPoly(0 * mask, [polygon.astype(np.int32)], 1) > 0, mask > 0) > 0.995


def test_an_object_of_one_pixel_keeps_a_polygon():
    (mask := np.zeros(SIZE, bool))[5, 7] = True
    (polygon,) = outlines(mask)
    assert polygon.astype(int).tolist() == [[7, 5]] * 4
