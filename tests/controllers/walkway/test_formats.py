import json
import re

import cv2
import numpy as np
import PIL.Image
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays

from lobula.app.main import run
from lobula.controllers.walkway.method.masks import overlap
from lobula.controllers.walkway.service.exporting import export_labels
from lobula.controllers.walkway.service.importing import import_labels
from lobula.controllers.walkway.store.classes import WALKWAY
from lobula.controllers.walkway.store.collection import Collection
from lobula.controllers.walkway.store.datasets import from_dataset, from_sorted_folders
from lobula.controllers.walkway.store.formats.polygons import outlines
from lobula.controllers.walkway.store.formats.reading import read_annotations
from lobula.controllers.walkway.store.formats.table import WRITERS
from lobula.controllers.walkway.store.label import Label, State
from lobula.drivers.errors import LobulaError
from tests.photos import SIZE, done, path_mask, path_photo, photo_folder, save_sideways
from tests.support import SHARED_DATA

SAMPLES = SHARED_DATA / "formats"
needs_samples = pytest.mark.skipif(not SAMPLES.exists(), reason="the sample files are absent")


def imported(workspace, photos, labels, wanted=None):
    masks, annotations = {}, read_annotations(labels)

    def adopt(name, label):
        masks[name] = label.mask([WALKWAY])
        return True

    return masks, import_labels(Collection(workspace, photos), annotations, wanted, adopt)


@pytest.mark.parametrize(
    ("kind", "least"),
    [("png", 1), ("coco-rle", 1), ("voc", 1), ("labelme", 0.99), ("yolo", 0.99), ("coco", 0.98)],
)
def test_an_export_reads_back_with_its_holes_twins_and_empty_photos(
    workspace, tmp_path, kind, least
):
    folder = photo_folder(tmp_path / "photos", 3)
    save_sideways(folder / "0.jpg", path_photo())
    (holed := path_mask())[90:110, 60:100] = False
    collection = Collection(workspace, folder)
    collection.save("0.png", done(holed))
    collection.save("0.jpg", done(path_mask(0.5)))
    collection.save("1.png", Label.of_mask(np.zeros(SIZE, bool), State.NO_WALKWAY))
    collection.save("2.png", Label.of_mask(path_mask(), State.EDITED))
    out = tmp_path / "out"
    assert export_labels(collection, kind, out) == 3
    masks, _ = imported(workspace, out, out / "labels" if kind == "yolo" else out)
    assert overlap(masks.pop("0_png.png"), holed) >= least
    assert overlap(masks.pop("0_jpg.jpg"), path_mask(0.5)) >= least
    assert [(name, mask.any()) for name, mask in masks.items()] == [("1.png", False)]
    assert imported(workspace, folder, out)[0].keys() == {"0.png", "0.jpg", "1.png"}
    with pytest.raises(LobulaError, match="holds files already"):
        export_labels(collection, kind, folder)


def test_exports_are_what_the_training_commands_take(workspace, tmp_path):
    collection = Collection(workspace, photo_folder(tmp_path / "photos"))
    collection.save("1.png", done(path_mask(), "left"))
    for kind, read in (("png", from_dataset), ("steering", from_sorted_folders)):
        export_labels(collection, kind, tmp_path / kind)
        (example,) = read(tmp_path / kind).labelled
        assert example.mask().mean() == pytest.approx(path_mask().mean(), abs=0.01)


@given(arrays(bool, (5, 6), elements=st.booleans()))
def test_outlines_enclose_exactly_the_mask(cells):
    mask = np.kron(cells, np.ones((4, 4), bool))
    drawn = np.zeros(mask.shape, np.uint8)
    for polygon in outlines(mask):
        cv2.fillPoly(drawn, [polygon.astype(np.int32)], 1)
    assert np.array_equal(drawn > 0, mask)


@pytest.mark.parametrize(
    "encode",
    [
        lambda mask: PIL.Image.fromarray(mask),
        lambda mask: PIL.Image.fromarray(mask.astype(np.uint8)),
        lambda mask: PIL.Image.fromarray(mask.astype(np.uint16) * 40000),
        lambda mask: PIL.Image.fromarray(mask.astype(np.uint16)),
        lambda mask: PIL.Image.fromarray(mask.astype(np.uint8) * 3).convert("P"),
        lambda mask: PIL.Image.fromarray((mask[..., None] * [200, 0, 9]).astype(np.uint8)),
        lambda mask: PIL.Image.fromarray(np.rot90(mask)),  # drawn on the stored pixels
    ],
)
def test_every_kind_of_png_gives_the_same_mask_on_a_turned_photo(workspace, tmp_path, encode):
    for part in ("images", "masks"):
        (tmp_path / part).mkdir()
    save_sideways(tmp_path / "images" / "Été.JPG", path_photo(0.5))
    encode(path_mask(0.5)).save(tmp_path / "masks" / "e\u0301te\u0301.PNG")
    masks, _ = imported(workspace, tmp_path, tmp_path / "masks")
    assert np.array_equal(masks["Été.JPG"], path_mask(0.5))
    assert np.array_equal(from_dataset(tmp_path).labelled[0].mask(), path_mask(0.5))


def test_a_label_that_fits_two_photos_or_none_is_listed(workspace, tmp_path):
    folder = photo_folder(tmp_path / "photos", 3)
    save_sideways(folder / "0.jpg", path_photo())
    (labels := tmp_path / "labels").mkdir()
    PIL.Image.fromarray(path_mask()).save(labels / "0.png")
    PIL.Image.fromarray(path_mask()[:50]).save(labels / "1.png")
    for name in ("2.png", "9.png"):
        PIL.Image.fromarray(path_mask()).save(labels / name)
    masks, result = imported(workspace, folder, labels)
    assert list(masks) == ["2.png"]
    assert result.unmatched_labels == ["labels/9.png"]
    assert result.problems[0] == "labels/0.png could be for several photos: 0.jpg and 0.png."
    assert "160 × 50" in result.problems[1]


def test_coco_goes_by_the_folder_and_takes_no_box_for_an_empty_mask(workspace, tmp_path):
    names, shapes = (
        ("left/0.png", "right/0.png", "1.png"),
        ([[0, 0, 9, 0, 9, 9]], [[0, 0, 99, 0, 99, 99]], []),
    )
    document = {
        "images": [{"id": name, "file_name": name, "height": 120, "width": 160} for name in names],
        "annotations": [
            {"image_id": name, "category_id": 1, "segmentation": shape}
            for name, shape in zip(names, shapes, strict=True)
        ],
    }
    (path := tmp_path / "coco.json").write_text(json.dumps(document))
    masks, result = imported(workspace, photo_folder(tmp_path / "left", 2), path)
    assert [(name, mask.sum() < 60) for name, mask in masks.items()] == [("0.png", True)]
    assert "a box with no outline" in result.problems[0]
    (alone := tmp_path / "alone").mkdir()
    with pytest.raises(LobulaError, match=r"0\.png has two different labels"):
        imported(workspace, photo_folder(tmp_path / "other", 1), path.rename(alone / path.name))


def test_uncompressed_rle_counts_down_the_columns(workspace, tmp_path):
    counts = {"size": list(SIZE), "counts": [5, 10, SIZE[0] * SIZE[1] - 15]}
    document = {
        "images": [{"id": 0, "file_name": "C:\\data\\0.png", "height": SIZE[0], "width": SIZE[1]}],
        "annotations": [{"image_id": 0, "category_id": 7, "segmentation": counts}],
    }
    (path := tmp_path / "coco.json").write_text(json.dumps(document), encoding="utf-16")
    masks, _ = imported(workspace, photo_folder(tmp_path / "photos", 1), path)
    assert np.argwhere(masks["0.png"]).tolist() == [[row, 0] for row in range(5, 15)]


@pytest.mark.parametrize(
    ("name", "text", "cause"),
    [
        ("0.txt", "0 0.5 0.5 0.2 0.2", "only boxes"),
        ("0.txt", "0 0.5 0.5", "line 1: a YOLO-seg line"),
        ("0.txt", "0 10 10 90 10 90 70", "not in pixels"),
        ("0.002.txt", "", "has the name of a label"),
        ("0.json", '{"shapes": [{"label": null}]}', r"0\.json is malformed"),
        ("0.json", "{", "not valid JSON"),
        ("0.json", '{"shapes": [{}]}', r"0\.json is malformed"),
        ("0.json", '{"annotations": []}', "it lacks 'images'"),
        ("0.json", "{}", "holds no masks"),
        ("9.txt", "", "has the name of a label"),
        ("0.txt", "0 0 0 1 1 0 1\r\n1 0 0 1 1 0 1", "Choose the class.*0, 1"),
    ],
)
def test_a_bad_file_names_its_fault(workspace, tmp_path, name, text, cause):
    (path := tmp_path / name).write_text(text)
    with pytest.raises(LobulaError, match=cause):
        imported(workspace, photo_folder(tmp_path / "photos", 1), path)


CAT = "xanylabeling/instance_segmentation"


@needs_samples
@pytest.mark.parametrize(
    ("photos", "first", "second", "least"),
    [
        (
            "labelme/voc/JPEGImages",
            ("labelme/labelme_json", "bus"),
            ("labelme/voc/SegmentationClass", "bus"),
            0.99,
        ),
        (
            "labelme/voc/JPEGImages",
            ("labelme/coco_polygons", "bus"),
            ("labelme/voc/SegmentationClass", "bus"),
            0.97,
        ),
        (
            "coco_rle/input_images",
            ("coco_rle/panoptic_coco_detection_format.json", "person"),
            ("coco_rle/panoptic_examples.json", "person"),
            1,
        ),
        (f"{CAT}/sources", (f"{CAT}/labels", "cat"), (f"{CAT}/sources", "cat"), 0.98),
        (
            f"{CAT}/sources",
            (f"{CAT}/labels", "dog"),
            ("xanylabeling/multiclass_semantic_segmentation/masks", "1"),
            0.97,
        ),
    ],
)
def test_other_tools_files_agree_with_each_other(workspace, photos, first, second, least):
    one, other = (
        imported(workspace, SAMPLES / photos, SAMPLES / labels, wanted)[0]
        for labels, wanted in (first, second)
    )
    assert one.keys() == other.keys()
    assert any(mask.any() for mask in one.values())
    assert min(overlap(one[name], other[name]) for name in one) >= least


@needs_samples
def test_every_sample_and_every_labelme_shape_can_be_drawn(workspace):
    folder = SAMPLES / "labelme" / "labelme_json"
    areas = {
        name: imported(workspace, folder, folder / "primitives.json", name)[0][
            "primitives.jpg"
        ].sum()
        for name in read_annotations(folder / "primitives.json").classes
    }
    assert len(areas) == 7
    assert areas["rectangle"] == 101 * 101 + 152 * 103
    assert areas["circle"] == pytest.approx(np.pi * (30**2 + 41**2), rel=0.03)
    assert 6000 < areas["octagon"] < 9000
    assert min(areas.values()) > 50
    assert imported(workspace, folder, folder / "apc2016_obj3.json", "shelf")[0][
        "apc2016_obj3.jpg"
    ].any()
    binary = SAMPLES / "xanylabeling" / "binary_semantic_segmentation"
    assert 0.1 < imported(workspace, binary / "sources", binary)[0]["cat_dog.webp"].mean() < 0.6


@pytest.mark.skipif(not (SHARED_DATA / "donkey_tub").exists(), reason="the tub is absent")
def test_a_tub_opens_in_the_order_it_was_driven(workspace):
    names = Collection(workspace, SHARED_DATA / "donkey_tub" / "tub").names
    assert [int(name.split("_")[0]) for name in names] == list(range(1000))


def test_the_help_names_every_format(capsys):
    assert run(["walkway", "export", "--help"]) == 0
    assert set(WRITERS) <= set(re.findall(r"[a-z-]+", capsys.readouterr().out))
