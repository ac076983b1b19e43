"""A user's own detector, played by graphs that give fixed candidates."""

import numpy as np
import pytest

from lobula.controllers.networks.export import to_onnx
from lobula.controllers.pretrained.yolo import YoloDetector
from lobula.drivers.errors import LobulaError

NAMES = {"names": "{0: 'person', 1: 'Truck', 2: 'kite'}"}
CANDIDATES = np.array(
    [
        [16, 32, 8, 16, 0.8, 0.1, 0],
        [17, 32, 8, 16, 0.6, 0.1, 0],  # the same person again
        [16, 32, 8, 16, 0, 0, 0.4],  # something else in the same place
        [60, 20, 16, 16, 0, 0.9, 0],  # over the corner
        [32, 4, 8, 4, 0.9, 0, 0],  # in the padding
        [40, 40, 8, 8, 0.1, 0, 0],
    ]
)
V8 = CANDIDATES.T[None]
V5 = np.hstack([CANDIDATES[:, :4], np.full((6, 1), 0.5), CANDIDATES[:, 4:] * 2])[None]


def detector(tmp_path, output, facts=NAMES, shape=(1, 3, 64, 64)):
    def network(graph, image):
        return graph.node("ReduceMean", image, keepdims=0) * 0 + output

    (path := tmp_path / "own.onnx").write_bytes(to_onnx(network, shape, output.shape, facts))
    return YoloDetector(path)


@pytest.mark.parametrize("output", [V8, V5], ids=["v8", "v5"])
@pytest.mark.parametrize("shape", [(320, 640, 3), (320, 640)], ids=["colour", "grey"])
def test_boxes_come_in_the_pictures_pixels_once_each(tmp_path, output, shape):
    detect, picture = detector(tmp_path, output), np.zeros(shape, np.uint8)
    found = detect(picture)
    assert [(each.label, each.kind, each.box, round(each.score, 2)) for each in found] == [
        ("Truck", "vehicle", (520, 0, 120, 120), 0.9),
        ("person", "person", (120, 80, 80, 160), 0.8),
        ("kite", None, (120, 80, 80, 160), 0.4),
    ]
    assert detect(picture, least_score=0.95) == []


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ({"facts": {}}, "does not name its classes"),
        ({"facts": {"names": "person, car"}}, "does not name its classes"),
        ({"facts": {"names": "['cat', 'dog']"}}, r"gives \(1, 7, 6\), but with 2 classes"),
        ({"facts": NAMES | {"task": "pose"}}, "plain detector"),
        ({"facts": NAMES | {"args": "{'nms': True}"}}, "plain detector"),
        ({"shape": (1, 64, 64, 3)}, "one RGB picture"),
    ],
)
def test_another_layout_is_refused_at_once(tmp_path, change, cause):
    with pytest.raises(LobulaError, match=cause):
        detector(tmp_path, V8, **change)
