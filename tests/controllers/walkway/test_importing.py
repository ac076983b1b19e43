import base64
import json

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from pycocotools import mask as coco_mask

from lobula.app.main import run
from lobula.controllers.walkway.store import layout
from lobula.controllers.walkway.store.classes import ClassStore
from lobula.controllers.walkway.store.collection import Collection
from lobula.controllers.walkway.store.formats.shapes import from_coco_runs
from lobula.drivers.errors import LobulaError
from tests.data_sets import (
    BIN,
    HEIGHT,
    INDICES,
    ON_ROAD,
    PLANTER,
    ROAD,
    WIDTH,
    DataSet,
    area,
    coco_file,
    encoded,
    flat,
    is_about,
    labelme_file,
    painted,
    photo,
    yolo_line,
)

HASH = "0f3a" * 8


@pytest.fixture
def data(workspace, tmp_path):
    return DataSet(tmp_path / "set", workspace)


def cvat_file(shapes, name="a.jpg", more=""):
    image = f'<image id="0" name="{name}" width="{WIDTH}" height="{HEIGHT}" {more}>'
    return f"<annotations><version>1.1</version>{image}{shapes}</image></annotations>"


def cvat_polygon(name, points, z_order=0):
    points = ";".join(f"{x},{y}" for x, y in points)
    return f'<polygon label="{name}" points="{points}" z_order="{z_order}"/>'


def studio_polygon(name, points):
    value = {"points": (np.array(points) * 100 / (WIDTH, HEIGHT)).tolist(), "polygonlabels": [name]}
    return {"original_width": WIDTH, "original_height": HEIGHT, "value": value}


def studio_task(address, *labellings, **more):
    annotations = [{"result": result, **more} for result in labellings]
    return {"id": 7, "data": {"image": address}, "annotations": annotations}


BOTH_LINES = yolo_line(1, ROAD) + yolo_line(0, BIN)
BOTH_ENTRIES = (0, 1, [flat(ROAD)]), (0, 2, [flat(BIN)])
BOTH_REGIONS = [studio_polygon("road", ROAD), studio_polygon("bin", BIN)]
VOC_POLYGON = "".join(f"<x{n}>{x}</x{n}><y{n}>{y}</y{n}>" for n, (x, y) in enumerate(ROAD, 1))
VOC_BOX = "<annotation><object><name>road</name><bndbox/></object></annotation>"

EXPORTS = {
    "ultralytics": {
        "images/train/day/a.jpg": photo(),
        "labels/train/day/a.txt": BOTH_LINES,
        "labels/train.cache": b"\x93",
        "train.txt": "./images/train/day/a.jpg\n",
        "labels.jpg": photo(1),
        "data.yaml": "train: train.txt\nnames:\n  0: bin\n  1: road\n",
    },
    "roboflow yolo": {
        f"valid/images/a_jpg.rf.{HASH}.jpg": photo(),
        f"valid/labels/a_jpg.rf.{HASH}.txt": BOTH_LINES.strip(),
        "README.roboflow.txt": "Roads - v1\n\n1 2 3 4 5 6 7\n",
        "data.yaml": "val: ../valid/images\nnc: 2\nnames: ['bin', 'road']\n",
    },
    "roboflow coco": {
        f"train/a_jpg.rf.{HASH}.jpg": photo(),
        "train/_annotations.coco.json": coco_file([f"a_jpg.rf.{HASH}.jpg"], *BOTH_ENTRIES),
    },
    "roboflow masks": {
        f"train/a_jpg.rf.{HASH}.jpg": photo(),
        f"train/a_jpg.rf.{HASH}_mask.png": INDICES,
        "train/_classes.csv": "Pixel Value, Class\n0, background\n1, road\n2, bin",
    },
    "cvat xml": {
        "images/Train/a.jpg": photo(),
        "annotations.xml": cvat_file(
            cvat_polygon("road", ROAD) + cvat_polygon("bin", BIN) + '<tag label="day"/>',
            more='subset="Train"',
        ),
    },
    "cvat coco": {
        "images/default/day/a.jpg": photo(),
        "annotations/instances_default.json": coco_file(["day/a.jpg"], *BOTH_ENTRIES),
        "annotations/person_keypoints_default.json": coco_file(["day/a.jpg"]),
    },
    "cvat masks": {
        "JPEGImages/a.jpg": photo(),
        "SegmentationClass/a.png": painted((0, 128, 0), (0, 0, 200), (9, 9, 9)),
        "SegmentationObject/a.png": painted((0, 0, 0), (128, 0, 0), (0, 128, 0)),
        "ImageSets/Segmentation/default.txt": "a\n",
        "labelmap.txt": "# label:color_rgb\nbackground:0,128,0::\nbin:9,9,9::\nroad:0,0,200::\n",
    },
    "datumaro without colours": {
        "JPEGImages/a.jpg": photo(),
        "SegmentationClass/a.png": painted((0, 0, 0), (0, 128, 0), (128, 0, 0)),
        "labelmap.txt": "background:::\nbin:::\nroad:::\n",
    },
    "pascal voc": {
        "VOC2012/JPEGImages/a.jpg": photo(),
        "VOC2012/Annotations/a.xml": VOC_BOX,
        "VOC2012/SegmentationClass/a.png": np.where(area(PLANTER[:2]), 255, INDICES),
        "VOC2012/SegmentationClassVisualization/a.jpg": photo(2),
        "VOC2012/labels.txt": "__ignore__\n_background_\nroad\nbin\n",
    },
    "camvid": {
        "train/a.png": photo(),
        "train_labels/a_L.png": painted((0, 0, 0), (128, 64, 128), (128, 128, 128)),
        "class_dict.csv": "name,r,g,b\nroad, 128, 64, 128\nbin,128,128,128\nVoid,0,0,0\n",
    },
    "label studio": {
        "my photo (1).jpg": photo(),
        "project.json": [studio_task("/data/upload/3/9c1b44fe-my_photo_1.jpg", BOTH_REGIONS)],
    },
    "label studio, least": {
        "day/a b.jpg": photo(),
        "project.json": [
            {
                "id": 1,
                "image": "/data/local-files/?d=day/a%20b.jpg",
                "label": [each | each["value"] for each in BOTH_REGIONS],
            }
        ],
    },
    "label studio yolo": {
        "images/a.jpg": photo(),
        "labels/9c1b44fe__a.txt": BOTH_LINES,
        "classes.txt": "bin\nroad\n",
        "notes.json": {"categories": []},
    },
    "label studio png": {
        "a.jpg": photo(),
        "task-7-annotation-2-by-me@here.org-tag-road-0.png": ON_ROAD * 255,
        "task-7-annotation-2-by-me@here.org-tag-bin-0.png": area(BIN),
        "tasks.json": [studio_task("http://localhost/a.jpg?key=1")],
    },
    "labelme": {
        "day/a.jpg": photo(),
        "day/a.json": labelme_file("..\\old\\a.jpg", ("road", ROAD), ("bin", BIN)),
    },
}


@pytest.mark.parametrize("files", EXPORTS.values(), ids=EXPORTS)
def test_the_root_of_an_export_opens_as_it_is(data, files):
    data.put(files)
    assert is_about(data.mask("Road"), area(ROAD))
    assert (data.summary.problems, data.summary.unmatched) == ([], 0)
    objects = dict(data.objects())
    assert objects.keys() == {"road", "bin"}
    assert is_about(objects["bin"], area(BIN))
    with pytest.raises(LobulaError, match="Choose the class"):
        data.masks()


@pytest.mark.parametrize("kind", [name for name in EXPORTS if "roboflow" in name])
def test_an_export_goes_to_the_original_photo_unless_that_was_flipped(data, kind):
    data.put(EXPORTS[kind] | {"../mine/a.jpg": photo(), "../flipped/a.jpg": photo()[::-1]})
    assert is_about(data.mask("road", "../mine"), area(ROAD))
    with pytest.raises(LobulaError, match="No photo in flipped"):
        data.masks("road", "../flipped")


def test_each_split_gets_its_own_label_and_none_gets_a_namesakes(data):
    for number, split in enumerate(("train", "val", "test")):
        data.put({f"images/{split}/1.jpg": photo(number)})
    data.put({"labels/train/1.txt": yolo_line(0, ROAD), "labels/val/1.txt": yolo_line(0, BIN)})
    masks = data.masks()
    assert masks.keys() == {"train/1.jpg", "val/1.jpg"}
    assert is_about(masks["val/1.jpg"], area(BIN))
    assert is_about(data.mask(photos="images/train"), area(ROAD))
    assert data.summary.unmatched_labels == ["val/1.txt"]
    (data.root / "images/val/1.jpg").unlink()
    with pytest.raises(LobulaError, match="No photo in test"):
        data.masks(photos="images/test", source="labels/val")


def test_labels_without_photos_go_by_their_folders(data):
    data.put({"mine/day/1.jpg": photo(), "mine/night/1.jpg": photo(1), "mine/day/2.jpg": photo(2)})
    data.put({f"theirs/{name}.txt": yolo_line(0, BIN) for name in ("night/1", "night/2", "1")})
    assert list(data.masks(photos="mine", source="theirs")) == ["night/1.jpg"]
    assert data.summary.unmatched_labels == ["night/2.txt"]
    assert "theirs/1.txt could be for several photos" in data.summary.problems[0]


def test_a_date_is_no_upload_prefix(data):
    data.put({"a.jpg": photo(), "20240131-a.txt": yolo_line(0, ROAD)})
    with pytest.raises(LobulaError, match="No photo"):
        data.masks()


@pytest.mark.parametrize(
    "text",
    [
        yolo_line(0, ROAD, 0.91),
        yolo_line(0, ROAD, 0.91, 4),
        yolo_line(0, ROAD, 4),
        yolo_line("0.0", ROAD) + "1 0.1 0.1 0.05 0.05\n",
        yolo_line(0, [(80, 77.5), (140, 75), *ROAD]),
    ],
    ids=["confidence", "confidence and track", "track", "a box", "its box in front"],
)
def test_extra_yolo_columns_are_no_points(data, text):
    data.put({"a.jpg": photo(), "a.txt": text})
    assert np.array_equal(data.mask(), area(ROAD))


@pytest.mark.parametrize(
    ("line", "edge_share"),
    [
        ("0 .2 .2 .8 .2 .8 1 .2 1", 0.6),
        ("0 .2 .2 .8 .2 .8 .7 .2 .7 1", 0),
        ("0 .2 .2 .8 .2 .5 1.0", 0),
    ],
)
def test_a_last_1_is_read_where_it_can_mean_only_one_thing(data, line, edge_share):
    data.put({"a.jpg": photo(), "a.txt": line})
    mask = data.mask()
    assert mask[HEIGHT // 4, WIDTH // 2]
    assert mask[-1].mean() == pytest.approx(edge_share, abs=0.03)


def test_a_class_is_chosen_by_name_or_number_and_yaml_words_stay_words(data):
    data.put({"a.jpg": photo(), "a.txt": BOTH_LINES, "roads.yml": "names: [no, 007]"})
    assert np.array_equal(data.mask("007"), data.mask("1"))
    assert is_about(data.mask("no"), area(BIN))


SQUARE = {"size": [HEIGHT, WIDTH], "counts": [5, 10]}
REFUSED = {
    "line 2: a point lacks": {"a.txt": yolo_line(0, ROAD) + yolo_line(0, BIN, 0.5)},
    "may be a corner on the lower edge": {"a.txt": "0 .2 .2 .8 .2 .8 .7 .2 .7 0.9 1"},
    "has no class 1": {"a.txt": BOTH_LINES, "classes.txt": "road"},
    "only boxes": {"a.txt": yolo_line(0, ROAD), "data.yaml": "names: [a]\nkpt_shape: [2, 2]"},
    "a box with no outline": {"a.txt": yolo_line(0, ROAD) + "0 0.1 0.1 0.05 0.05"},
    "list other classes": {"a.txt": "", "classes.txt": "a\nb", "data.yaml": "names: [b, a]"},
    "a blank line": {"a.txt": "", "classes.txt": "a\n\nb"},
    "data.yaml is malformed": {"a.txt": "", "data.yaml": "names: " + "[" * 2000},
    "not valid JSON": {"a.json": "[" * 100_000},
    "not valid XML": {"a.xml": "<annotations>"},
    "Save it as UTF-8": {"a.json": '{"shapes": [{"label": "人行道"}]}'.encode("gbk")},
    "runs of 15 pixels": {"all.json": coco_file(["a.jpg"], (0, 1, SQUARE))},
    "a polygon of 7 numbers": {"all.json": coco_file(["a.jpg"], (0, 1, [flat(ROAD)[:-1]]))},
    "where pixels are expected": {"all.json": coco_file(["a.jpg"], (0, 1, [[0, 0, 1, 0, 1, 1]]))},
    "the category 3": {"all.json": coco_file(["a.jpg"], (0, 3, [flat(ROAD)]))},
    "the image id 4": {"all.json": coco_file(["a.jpg"], (4, 1, [flat(ROAD)]))},
    "outside its picture": {"a.json": labelme_file("a.jpg", ("a", np.add(BIN, 200).tolist()))},
    "two different labels": {"all.json": [studio_task("a.jpg", BOTH_REGIONS[:1], [])]},
    "holds no masks": {"all.json": [studio_task("a.jpg", BOTH_REGIONS, was_cancelled=True)]},
    "which photo it is for": {"task-1-annotation-1-by-1-tag-road-0.png": ON_ROAD},
    "is a photo": {"masks/a.png": photo()[..., 1]},
    "mixed several classes": {"masks/a.jpg": painted((0, 0, 0), (255, 0, 0), (0, 255, 0))},
    "blurred its values": {"masks/a.jpg": ON_ROAD},
    "fractions": {"masks/a.tif": ON_ROAD * np.float32(0.7)},
    "wholly transparent": {"masks/a.png": np.dstack([ON_ROAD * 255, 0 * ON_ROAD])},
    "may or may not be 'road'": {"masks/a.png": INDICES, "classes.txt": "road\nbin"},
    "a class without a name": {"a.json": labelme_file("a.jpg", (" ", ROAD))},
    "the same colour": {"masks/a.png": INDICES, "labelmap.txt": "a:1,2,3::\nb:1,2,3::"},
    "the colour #010204": {
        "masks/a.png": painted((0, 0, 0), (1, 2, 3), (1, 2, 4)),
        "labelmap.txt": "road:1,2,3::",
    },
}


@pytest.mark.parametrize(("cause", "files"), REFUSED.items(), ids=REFUSED)
def test_what_is_malformed_or_has_two_readings_is_refused(data, cause, files):
    data.put({"a.jpg": photo(), **files})
    with pytest.raises(LobulaError, match=cause):
        data.masks()


def test_one_bad_file_is_named_and_the_rest_are_taken(data):
    data.put({"a.jpg": photo(), "b.jpg": photo(1), "a.json": "{", "notes on it.txt": "Sunny."})
    data.put({"b.json": labelme_file("b.jpg", ("road", ROAD))})
    assert list(data.masks()) == ["b.jpg"]
    assert "a.json is not valid JSON" in data.summary.told(most_named=1)


def test_a_line_cut_short_is_no_confidence_and_a_photo_may_be_called_test(data):
    data.put({"test.jpg": photo(), "test.txt": yolo_line(0, ROAD), "train.txt": "./test.jpg"})
    data.put({"b.jpg": photo(1), "b.txt": yolo_line(0, BIN, 0.5)})
    assert list(data.masks()) == ["test.jpg"]
    assert ["b.txt, line 1" in each for each in data.summary.problems] == [True]


def test_a_table_of_classes_may_have_been_through_a_spreadsheet(data):
    table = "\ufeffClass;Pixel Value\r\nbackground;0.0\r\nalle\u0301e\tB;1.0\r\n;\r\n"
    data.put({"a.jpg": photo(), "a_mask.png": ON_ROAD, "_classes.csv": table})
    assert np.array_equal(data.mask("allée B"), area(ROAD))


PLANTER_RUNS = f'rle="0, {31 * 31}" left="65" top="70" width="31" height="31"'
HOLES = {
    "labelme": {"a.json": labelme_file("a.jpg", ("road", ROAD), ("_background_", PLANTER))},
    "covered": {"a.json": labelme_file("a.jpg", ("road", ROAD), ("bin", PLANTER))},
    "coco": {"all.json": coco_file(["a.jpg"], (0, 1, [flat(PLANTER), flat(ROAD)]))},
    "cvat": {
        "all.xml": cvat_file(
            f'<mask label="bin" z_order="1" {PLANTER_RUNS}/>' + cvat_polygon("road", ROAD)
        )
    },
}


@pytest.mark.parametrize("files", HOLES.values(), ids=HOLES)
def test_a_hole_stays_open(data, files):
    data.put({"a.jpg": photo(), **files})
    assert is_about(data.mask("road"), area(ROAD) & ~area(PLANTER))


def test_a_coco_area_can_say_that_an_inner_polygon_is_no_hole(data):
    entry = 0, 1, [flat(PLANTER), flat(ROAD)], ("area", int(ON_ROAD.sum()))
    data.put({"a.jpg": photo(), "all.json": coco_file(["a.jpg"], entry)})
    assert is_about(data.mask(), area(ROAD))


def test_a_small_object_is_not_lost_under_a_large_one(data):
    entries = (0, 2, [flat(PLANTER)]), ("0", "1", flat(ROAD)), (0, 2, BIN)
    data.put({"a.jpg": photo(), "all.json": coco_file(["a.jpg"], *entries)})
    names, masks = zip(*data.objects(), strict=True)
    assert names == ("bin", "road", "bin")
    assert is_about(masks[1], area(ROAD) & ~area(PLANTER))
    assert is_about(data.mask("road"), area(ROAD))


def test_a_class_of_boxes_is_left_out_and_named(data):
    data.put({"a.jpg": photo(), "all.json": coco_file(["a.jpg"], BOTH_ENTRIES[0], (0, 2, []))})
    assert [name for name, _ in data.objects()] == ["road"]
    assert data.summary.notes == ["Left out, since they have only boxes: bin."]


def test_labelme_groups_make_one_object(data):
    shapes = [("bin", points, ("group_id", 0)) for points in (BIN, PLANTER)]
    data.put({"a.jpg": photo(), "a.json": labelme_file("a.jpg", ("bin", ROAD), *shapes)})
    assert np.array_equal(data.objects()[1][1], area(BIN) | area(PLANTER))


def embedding(number, name, points):
    copy = base64.b64encode(encoded(photo(number), "JPEG")).decode()
    return labelme_file(name, ("road", points), imageData=copy)


@pytest.mark.parametrize("renamed", ["both", "only the label files"])
def test_a_stale_labelme_path_is_settled_by_the_embedded_photo(data, renamed):
    files = [embedding(1, "2.jpg", ROAD), embedding(2, "1.jpg", BIN)]
    data.put({"1.json": files[0], "2.json": files[1]})
    first, second = ("1.jpg", "2.jpg") if renamed == "both" else ("2.jpg", "1.jpg")
    data.put({first: photo(1), second: photo(2)})
    masks = data.masks()
    assert is_about(masks[first], area(ROAD))
    assert is_about(masks[second], area(BIN))


def test_embedded_photos_are_unpacked_into_the_workspace(data):
    data.put({"day/1.json": embedding(1, "x.png", ROAD), "night/1.json": embedding(2, "", BIN)})
    masks = data.masks()
    assert is_about(masks["day/1.jpg"], area(ROAD))
    assert is_about(masks["night/1.jpg"], area(BIN))
    assert {path.suffix for path in data.root.rglob("*.*")} == {".json"}


def test_a_label_studio_brush_is_decoded(data):
    # 3 × 2 pixels: a run of 7 zeros, the single values 255, 1, 2, 3 and 250, and 12 more zeros.
    head = f"{24:032b}" + "00111" + "0010" + "0011" + "0111" + "1111"
    singles = "".join(f"{value:08b}" for value in (255, 1, 2, 3, 250))
    bits = head + "100110" + "0" * 8 + "000100" + singles + "1011011" + "0" * 8
    rle = list(int(bits.ljust(136, "0"), 2).to_bytes(17))
    value = {"format": "rle", "rle": rle, "brushlabels": ["road"]}
    region = {"original_width": 3, "original_height": 2, "value": value}
    data.put({"a.png": photo()[:2, :3], "all.json": [studio_task("a.png", [region])]})
    assert data.mask().tolist() == [[False, True, True], [False] * 3]


def test_cvat_tracks_and_ellipses_and_voc_polygons(data):
    ellipse = '<ellipse frame="{}" outside="{}" cx="80" cy="60" rx="40" ry="10" rotation="90"/>'
    track = f'<track label="road">{ellipse.format(3, 0)}{ellipse.format(4, 1)}</track>'
    data.put({"frame_000003.PNG": photo(), "frame_000004.PNG": photo(1)})
    data.put({"all.xml": f"<annotations>{track}</annotations>"})
    rows, columns = np.indices((HEIGHT, WIDTH)) + 0.5
    assert is_about(data.mask(), np.hypot((columns - 80) / 10, (rows - 60) / 40) < 1)
    voc = VOC_BOX.replace("<bndbox/>", f"<bndbox/><polygon>{VOC_POLYGON}</polygon>")
    data.put({"frame_000004.xml": voc})
    assert is_about(data.mask(source="frame_000004.xml"), area(ROAD))


@given(arrays(bool, (9, 7), elements=st.booleans()))
def test_packed_runs_are_read_as_pycocotools_writes_them(cells):
    mask = np.kron(cells, np.ones((9, 5), np.uint8))
    packed = coco_mask.encode(np.asfortranarray(mask))
    assert np.array_equal(from_coco_runs(packed["counts"].decode(), packed["size"]), mask)


def test_folders_are_searched_within_limits(data, monkeypatch):
    data.put({"1/2/3/4/5/6/7/8/a.jpg": photo()})
    (data.root / "1/loop").symlink_to(data.root)
    assert len(Collection(data.workspace, data.root).names) == 1
    (data.root / "1/2/3/4/5/6/7/8/9").mkdir()
    with pytest.raises(LobulaError, match="more than 8 deep"):
        Collection(data.workspace, data.root)
    monkeypatch.setattr(layout, "MOST_FILES", 5)
    with pytest.raises(LobulaError, match="over 5 files"):
        Collection(data.workspace, data.root)


def test_the_command_takes_all_classes_and_fails_if_it_takes_nothing(data, capsys):
    data.put(EXPORTS["ultralytics"])
    words = ["walkway", "import", str(data.root), str(data.root), "--all-classes", "--json"]
    assert run([*words, "--class", "road"]) == 0
    assert json.loads(capsys.readouterr().out)["taken"] == 1
    classes = [(each.name, each.walkable) for each in ClassStore(data.workspace).read()]
    assert classes == [("walkway", True), ("bin", False), ("road", True)]
    data.put({"images/train/day/a.jpg": b"no photo"})
    assert run(words) == 1
    assert "Nothing was imported. a.jpg cannot be read" in capsys.readouterr().err
