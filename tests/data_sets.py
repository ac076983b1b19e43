"""Small data sets, laid out and written as other tools do."""

import io
import json
from dataclasses import dataclass
from pathlib import Path

import cv2
import numpy as np
import PIL.Image

from lobula.controllers.walkway.method.masks import overlap
from lobula.controllers.walkway.service.importing import import_labels
from lobula.controllers.walkway.store.classes import WALKWAY, ClassStore
from lobula.controllers.walkway.store.collection import open_collection
from lobula.controllers.walkway.store.formats.reading import read_annotations
from lobula.controllers.workspace import Workspace
from tests.photos import SIZE, path_photo

HEIGHT, WIDTH = SIZE
ROAD = [(10, 115), (60, 40), (100, 40), (150, 115)]
BIN = [(5, 5), (40, 5), (40, 35), (5, 35)]
PLANTER = [(65, 70), (95, 70), (95, 100), (65, 100)]


def area(points):
    return cv2.fillPoly(np.zeros(SIZE, np.uint8), [np.array(points)], 1) > 0


def is_about(mask, true):
    return overlap(mask, true) > 0.93


def photo(number=0):
    """Each is clearly another picture."""
    return np.roll(path_photo(seed=number), 37 * number, axis=1)


def yolo_line(number, points, *more):
    return " ".join(map(str, [number, *(np.array(points) / (WIDTH, HEIGHT)).ravel(), *more])) + "\n"


def labelme_file(name, *shapes, **more):
    shapes = [{"label": each[0], "points": each[1], **dict(each[2:])} for each in shapes]
    return {"shapes": shapes, "imagePath": name, "imageHeight": HEIGHT, "imageWidth": WIDTH, **more}


def coco_file(images, *entries):
    """Each entry is an image's place, a category's id and a segmentation."""
    return {
        "images": [
            {"id": place, "file_name": name, "height": HEIGHT, "width": WIDTH}
            for place, name in enumerate(images)
        ],
        "categories": [{"id": 1, "name": "road"}, {"id": 2, "name": "bin"}],
        "annotations": [
            {"image_id": each[0], "category_id": each[1], "segmentation": each[2], **dict(each[3:])}
            for each in entries
        ],
    }


def flat(points):
    return np.ravel(points).tolist()


@dataclass
class DataSet:
    """A folder to fill, and to import from."""

    root: Path
    workspace: Workspace

    def put(self, files):
        for name, content in files.items():
            (path := self.root / name).parent.mkdir(parents=True, exist_ok=True)
            if isinstance(content, np.ndarray):
                content = PIL.Image.fromarray(content)
            if isinstance(content, PIL.Image.Image):
                content.save(path)
            elif isinstance(content, bytes):
                path.write_bytes(content)
            else:
                text = content if isinstance(content, str) else json.dumps(content)
                path.write_text(text, encoding="utf-8")

    def labels(self, wanted=None, photos=".", source=".", all_classes=False):
        """By the photo's name. The import's summary is kept as `summary`."""
        labels = {}
        self.summary = import_labels(
            open_collection(self.workspace, self.root / photos),
            read_annotations(self.root / source),
            wanted,
            lambda name, label: labels.setdefault(name, label) is label,
            all_classes=all_classes,
        )
        return labels

    def masks(self, *args, **options):
        return {name: each.mask([WALKWAY]) for name, each in self.labels(*args, **options).items()}

    def mask(self, *args, **options):
        (mask,) = self.masks(*args, **options).values()
        return mask

    def objects(self, **options):
        """Of the only photo, with all classes: each one's class and mask."""
        (label,) = self.labels(all_classes=True, **options).values()
        classes = ClassStore(self.workspace).read()
        return [
            (classes.get(class_id).name, label.objects == number)
            for number, class_id in enumerate(label.class_ids, 1)
        ]


ON_ROAD = area(ROAD).astype(np.uint8)
INDICES = ON_ROAD + 2 * area(BIN).astype(np.uint8)


def encoded(picture, kind, **options):
    PIL.Image.fromarray(picture).save(file := io.BytesIO(), kind, **options)
    return file.getvalue()


def painted(*colours, indices=INDICES):
    return np.array(colours, np.uint8)[indices]


def with_palette(indices, *colours):
    (picture := PIL.Image.fromarray(indices)).putpalette(bytes(np.ravel(colours).tolist()))
    return picture
