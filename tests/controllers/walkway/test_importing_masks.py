"""Masks as other programs save them."""

import cv2
import numpy as np
import pytest

from tests.data_sets import (
    INDICES,
    ON_ROAD,
    ROAD,
    DataSet,
    area,
    encoded,
    painted,
    photo,
    with_palette,
)


@pytest.fixture
def data(workspace, tmp_path):
    return DataSet(tmp_path / "set", workspace)


def test_masks_of_1_and_masks_of_255_are_one_class(data):
    data.put({"a.jpg": photo(), "b.jpg": photo(1)})
    data.put({"masks/a.png": ON_ROAD, "masks/b.png": ON_ROAD * 255})
    assert [mask.sum() for mask in data.masks("255").values()] == [ON_ROAD.sum()] * 2


def deep_colour(levels):
    return cv2.imencode(".png", np.dstack([levels.astype(np.uint16)] * 3))[1].tobytes()


MASKS = {
    "white.jpg": ON_ROAD * 255,
    "blue.jpg": encoded(painted((0, 0, 0), (0, 0, 255), indices=ON_ROAD), "JPEG", quality=50),
    "lossy.webp": ON_ROAD * 255,
    "deep.tif": ON_ROAD.astype(np.uint16) * 700,
    "float.tif": ON_ROAD.astype(np.float32),
    "deep colour.png": deep_colour(ON_ROAD),
    "black ink.png": np.dstack([0 * ON_ROAD, ON_ROAD * 255]),
    "faint white.png": np.dstack([np.full_like(photo(), 255), ON_ROAD * 90]),
    "cut out.png": np.dstack([photo(), ON_ROAD * 255]),
    "reordered.png": with_palette(1 - ON_ROAD, (255, 255, 255), (0, 0, 0)),
    "blurred.png": cv2.GaussianBlur(ON_ROAD * 255, (0, 0), 1),
    "enlarged.png": cv2.resize(ON_ROAD * 255, None, fx=2, fy=2),
    "unsure.png": painted(0, 255, 128),
    "void.png": with_palette(painted(0, 1, 255), (0, 0, 0), *[(9, 0, 0)] * 254, (224, 224, 192)),
}


@pytest.mark.parametrize("name", MASKS)
def test_every_kind_of_mask_image_gives_its_mask(data, name):
    data.put({f"images/{name[: name.index('.')]}.jpg": photo(), f"masks/{name}": MASKS[name]})
    assert (data.mask() != area(ROAD)).mean() < 0.002


@pytest.mark.parametrize(
    ("names", "values", "wanted"),
    [
        ("road\nother", 1 - ON_ROAD, "road"),
        ("road\nbin", painted(255, 0, 1), "road"),
        ("", painted(1, 0, 2), "0"),
        ("road", ON_ROAD, "road"),
        ("background\nroad", ON_ROAD * 255, "road"),
        ("unlabelled\nsky\nroad", painted(0, 255, 128), None),
        ("1 road\n2 bin", INDICES, "road"),
        ("road\nbin", INDICES, "1"),
    ],
)
def test_a_list_of_classes_names_the_values(data, names, values, wanted):
    data.put({"images/a.jpg": photo(), "masks/a.png": values, "classes.txt": names})
    assert np.array_equal(data.mask(wanted), area(ROAD))


def test_an_empty_mask_of_one_listed_class_stays_empty(data):
    data.put({"images/a.jpg": photo(), "masks/a.png": 0 * ON_ROAD, "classes.txt": "road"})
    assert not data.mask().any()
