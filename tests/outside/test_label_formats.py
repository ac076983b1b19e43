"""Both directions, against the code of Ultralytics, Datumaro (CVAT's), labelme and Label Studio."""

import subprocess
from pathlib import Path

import cv2
import numpy as np
import pytest

from lobula.controllers.walkway.method.masks import overlap
from lobula.controllers.walkway.service.exporting import export_labels
from lobula.controllers.walkway.store.classes import ClassStore
from lobula.controllers.walkway.store.collection import Collection
from lobula.controllers.walkway.store.label import Label, State
from lobula.controllers.workspace import Workspace
from tests.data_sets import DataSet
from tests.outside.environments import python_with
from tests.photos import path_mask, path_photo

pytestmark = pytest.mark.outside

# Without their dependencies, which hold three Qts and a web server. These are the ones imported.
REQUIREMENTS = """
    --no-deps --no-compile
    datumaro==1.13.12 label-studio-sdk==2.1.6 labelme==6.3.1 ultralytics==8.4.190
    attrs cachetools defusedxml filelock imagesize json-stream json-stream-rs-tokenizer loguru lxml
    mpmath==1.3.0 numpy==2.4.6 opencv-python-headless==4.14.0.94 orjson pandas==2.3.3 pillow psutil
    pyarrow pycocotools python-dateutil pytz pyyaml ruamel.yaml shapely sympy tifffile tqdm
    torch==2.13.0 torchvision==0.28.0 typing-extensions
    certifi charset-normalizer idna requests urllib3
"""

SIZE = (240, 320)
NAMES = ["walkway", "bin", "bin"]
KINDS = {"png": 1, "yolo": 0.99, "labelme": 0.99, "coco": 0.98, "coco-rle": 1, "voc": 1}


def true_masks():
    """A path with a hole, and two bins that touch."""
    path, box, disc = path_mask(0.3, SIZE), np.zeros(SIZE, bool), np.zeros(SIZE, np.uint8)
    path[180:200, 150:180], box[10:70, 20:80] = False, True
    return [path, box, (cv2.circle(disc, (105, 40), 30, 1, -1) > 0) & ~box]


@pytest.fixture(scope="module")
def peers(tmp_path_factory):
    """The folder with what they read and wrote."""
    root = tmp_path_factory.mktemp("peers")
    workspace = Workspace(root / "workspace")
    photos = {f"walk_{number}.png": path_photo(0.3, SIZE, number) for number in range(5)}
    DataSet(root / "photos", workspace).put(photos)
    collection, ids = Collection(workspace, root / "photos"), ClassStore(workspace).ensure(NAMES)
    objects = [(ids[name], mask) for name, mask in zip(NAMES, true_masks(), strict=True)]
    for name in photos:
        collection.save(name, Label.of_objects(SIZE, objects, State.DONE))
    for kind in KINDS:
        export_labels(collection, kind, root / "exports" / kind, all_classes=True)
    np.savez(root / "truth.npz", photo=photos["walk_0.png"], masks=true_masks(), names=NAMES)
    python = python_with("label-formats", *REQUIREMENTS.split())
    script = Path(__file__).with_name("label_peers.py")
    arguments = root / "exports", root / "truth.npz", root / "out"
    subprocess.run([python, script, *arguments], check=True, cwd=root, timeout=300)
    return root / "out"


def assert_true(objects, least, masks=None, has_objects=True):
    path, box, disc = masks = masks or true_masks()
    names, masks = (NAMES, masks) if has_objects else (NAMES[:2], [path, box | disc])
    assert sorted(name for name, _ in objects) == sorted(names)
    for name, true in zip(names, masks, strict=True):
        assert max(overlap(mask, true) for other, mask in objects if other == name) >= least


@pytest.mark.parametrize(("kind", "least"), KINDS.items())
def test_they_read_our_exports_with_classes_objects_and_splits(peers, kind, least):
    with np.load(peers / "read.npz") as file:
        found = [(*key.split(" ")[1:4], file[key]) for key in file if key.startswith(f"{kind} ")]
    for number in range(5):
        of_photo = [each for each in found if each[1] == f"walk_{number}"]
        assert_true([each[2:] for each in of_photo], least, has_objects=kind != "png")
        if kind != "labelme":
            assert {each[0] for each in of_photo} == {"val" if number == 4 else "train"}


@pytest.mark.parametrize("kind", ["coco", "voc", "labelme", "label_studio", "label_studio_png"])
def test_we_read_their_masks_exactly(peers, workspace, kind):
    assert_true(DataSet(peers / kind, workspace).objects(), 1)


@pytest.mark.parametrize(("kind", "least"), [("ultralytics", 0.99), ("cvat", 0.94)])
def test_we_read_their_polygons(peers, workspace, kind, least):
    """Both tools lose the hole as they trace a mask, and Datumaro half a pixel all round."""
    path, *bins = true_masks()
    path[180:200, 150:180] = True
    assert_true(DataSet(peers / kind, workspace).objects(), least, masks=[path, *bins])


def test_we_read_their_camvid_which_has_no_objects(peers, workspace):
    assert_true(DataSet(peers / "camvid", workspace).objects(), 1, has_objects=False)
