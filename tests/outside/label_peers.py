"""Reads and writes label files with other tools' own code. It runs in their environment.

Usage: label_peers.py EXPORTS TRUTH OUT. What each tool reads from the folders in EXPORTS goes into
OUT/read.npz. Each also writes the objects in TRUTH, an .npz, into a folder of OUT.
"""

import json
import os
import shutil
import sys
from pathlib import Path
from unittest.mock import Mock

exports, truth_file, out = map(Path, sys.argv[1:])

# Ultralytics would look for the network, and fetch a font unless it has a file of that name.
(out / "Ultralytics").mkdir(parents=True)
(out / "Ultralytics" / "Arial.ttf").touch()
os.environ |= {"YOLO_OFFLINE": "1", "YOLO_AUTOINSTALL": "0", "YOLO_CONFIG_DIR": str(out)}
# Only their windows, plots and models need these.
for name in ("PyQt5", "imgviz", "imgviz.io", "matplotlib", "onnxruntime"):
    sys.modules[name] = Mock()

import datumaro  # noqa: E402
import numpy as np  # noqa: E402
import PIL.Image  # noqa: E402
import torch  # noqa: E402
from label_studio_sdk.converter import brush  # noqa: E402
from labelme._label_file import read_label_file, write_label_file  # noqa: E402
from labelme.utils import img_arr_to_b64, shapes_to_label  # noqa: E402
from ultralytics.data.dataset import SemanticDataset, YOLODataset  # noqa: E402
from ultralytics.data.utils import check_det_dataset, polygon2mask  # noqa: E402
from ultralytics.engine.results import Results  # noqa: E402

truth = np.load(truth_file)
PHOTO, MASKS, NAMES = truth["photo"], truth["masks"], truth["names"].tolist()
CLASSES, SIZE = list(dict.fromkeys(NAMES)), PHOTO.shape[:2]


def read_with_ultralytics():
    data = check_det_dataset(str(exports / "yolo" / "data.yaml"))
    for split in ("train", "val"):
        for item in YOLODataset(data[split], data=data, task="segment", augment=False).labels:
            for number, points in zip(item["cls"].ravel(), item["segments"], strict=True):
                mask = polygon2mask(item["shape"], [(points * item["shape"][::-1]).ravel()])
                yield split, Path(item["im_file"]).stem, data["names"][int(number)], mask


def read_masks_with_ultralytics():
    data = check_det_dataset(str(exports / "png" / "data.yaml"))
    for split in ("train", "val"):
        dataset = SemanticDataset(data[split], data=data, task="semantic", augment=False)
        for place, item in enumerate(dataset.labels):
            values = dataset.load_mask(place)
            for value in np.unique(values)[1:].tolist():
                yield split, Path(item["im_file"]).stem, data["names"][value], values == value


def read_with_datumaro(folder, kind):
    dataset = datumaro.Dataset.import_from(str(exports / folder), kind)
    names = dataset.categories()[datumaro.AnnotationType.label]
    for item in dataset.transform("polygons_to_masks"):
        assert item.media.data is not None
        for each in item.annotations:
            if each.type == datumaro.AnnotationType.mask and names[each.label].name != "background":
                yield item.subset, item.id, names[each.label].name, each.image


def read_with_labelme():
    values = {name: value for value, name in enumerate(CLASSES, 1)}
    for path in sorted((exports / "labelme").glob("*.json")):
        classes, objects = shapes_to_label(SIZE, read_label_file(str(path)).shapes, values)
        for mask in (objects == number for number in range(1, objects.max() + 1)):
            yield "", path.stem, CLASSES[classes[mask][0] - 1], mask


def folder_with_photo(name, inner=""):
    (out / name / inner).mkdir(parents=True)
    PIL.Image.fromarray(PHOTO).save(out / name / inner / "a.jpg")
    return out / name


def write_with_ultralytics():
    """A tracker's predictions, with a confidence and an id on each line."""
    rows = [[0, 0, 9, 9, track, 0.87, CLASSES.index(name)] for track, name in enumerate(NAMES, 1)]
    names, masks = dict(enumerate(CLASSES)), torch.tensor(MASKS.astype(np.uint8))
    results = Results(PHOTO, "a.jpg", names, boxes=torch.tensor(rows), masks=masks)
    folder = folder_with_photo("ultralytics", "images")
    results.save_txt(folder / "labels" / "a.txt", save_conf=True)
    shutil.copy(exports / "yolo" / "data.yaml", folder)


def write_with_datumaro(kind, as_polygons=False, **options):
    masks = [
        datumaro.Mask(mask, label=CLASSES.index(name), id=number, group=number, z_order=number)
        for number, (name, mask) in enumerate(zip(NAMES, MASKS, strict=True), 1)
    ]
    media = datumaro.Image.from_numpy(PHOTO[..., ::-1].copy(), ext=".jpg")
    item = datumaro.DatasetItem("day/a", subset="train", media=media, annotations=masks)
    dataset = datumaro.Dataset.from_iterable([item], categories=CLASSES)
    if as_polygons:
        dataset.transform("masks_to_polygons")
    dataset.export(str(out / kind), kind, save_media=True, **options)


def write_with_labelme():
    shapes = []
    for name, mask in zip(NAMES, MASKS, strict=True):
        (top, left), (bottom, right) = np.argwhere(mask).min(0), np.argwhere(mask).max(0)
        piece = img_arr_to_b64(mask[top : bottom + 1, left : right + 1].astype(np.uint8))
        points = np.array([[left, top], [right, bottom]]).tolist()
        shapes.append({"label": name, "points": points, "shape_type": "mask", "mask": piece})
    path = folder_with_photo("labelme") / "a.json"
    write_label_file(
        str(path), shapes=shapes, image_path="a.jpg", image_height=SIZE[0], image_width=SIZE[1]
    )


def write_with_label_studio():
    size, regions = {"original_height": SIZE[0], "original_width": SIZE[1]}, []
    for name, mask in zip(NAMES, MASKS, strict=True):
        rle = brush.mask2rle(mask.astype(np.uint8) * 255)
        regions.append({"type": "brushlabels", "brushlabels": [name], "rle": rle, **size})
    task = {"id": 3, "data": {"image": "/data/upload/1/5be1c0de-a.jpg"}}
    labelled = task | {"annotations": [{"result": [size | {"value": each} for each in regions]}]}
    (folder_with_photo("label_studio") / "tasks.json").write_text(json.dumps([labelled]))
    (folder := folder_with_photo("label_studio_png")).joinpath("tasks.json").write_text(
        json.dumps([task])
    )
    brush.save_brush_images_from_annotation(3, 8, 1, "tag", regions, str(folder), "png")


readings = {
    "png": read_masks_with_ultralytics(),
    "yolo": read_with_ultralytics(),
    "labelme": read_with_labelme(),
    "coco": read_with_datumaro("coco", "coco_instances"),
    "coco-rle": read_with_datumaro("coco-rle", "coco_instances"),
    "voc": read_with_datumaro("voc", "voc_segmentation"),
}
np.savez(
    out / "read.npz",
    **{
        f"{kind} {split} {stem} {name} {place}": np.asarray(mask) > 0
        for kind, objects in readings.items()
        for place, (split, stem, name, mask) in enumerate(objects)
    },
)
write_with_ultralytics()
write_with_labelme()
write_with_label_studio()
write_with_datumaro("coco", segmentation_mode="mask")
write_with_datumaro("voc", label_map="source")
write_with_datumaro("camvid", label_map="source")
write_with_datumaro("cvat", as_polygons=True)
