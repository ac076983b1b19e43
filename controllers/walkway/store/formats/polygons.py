"""From shapes, as labelme describes them, to a mask, and from a mask to polygons."""

import base64
import io
import math
from typing import Any

import cv2
import numpy as np
import PIL.Image
import PIL.ImageDraw

from lobula.controllers.walkway.method.masks import Mask
from lobula.controllers.walkway.store.formats.annotations import Size

_LINE_PX, _POINT_PX = 10, 5  # as labelme draws them


def draw_shapes(shapes: list[Any], drawn_size: Size | None, wanted: str, size: Size) -> Mask:
    canvas = PIL.Image.new("1", (drawn_size or size)[::-1])
    draw = PIL.ImageDraw.Draw(canvas)
    for shape in (shape for shape in shapes if shape["label"].strip() == wanted):
        points, kind = [(float(x), float(y)) for x, y in shape["points"]], shape.get("shape_type")
        if not np.isfinite(points).all():
            raise ValueError("a point that is not a number")
        if kind == "mask":
            piece = PIL.Image.open(io.BytesIO(base64.b64decode(shape["mask"]))).convert("L")
            canvas.paste(
                1,
                (int(points[0][0]), int(points[0][1])),
                piece.point(lambda level: 255 * (level > 0)),
            )
        elif kind == "rectangle":
            draw.rectangle([*np.min(points, axis=0), *np.max(points, axis=0)], fill=1)
        elif kind in ("circle", "point", "points"):
            radius = math.dist(*points) if kind == "circle" else _POINT_PX
            for x, y in points[: 1 if kind == "circle" else None]:
                draw.ellipse([x - radius, y - radius, x + radius, y + radius], fill=1)
        elif kind in ("line", "linestrip"):
            draw.line(points, fill=1, width=_LINE_PX)
        elif len(points) > 2:
            draw.polygon(points, fill=1, outline=1)
    return np.asarray(canvas).view(np.uint8) > 0


def outlines(mask: Mask) -> list[np.ndarray]:
    """One polygon for each part. A hole is joined to its outline by a cut of no width."""
    contours, family = cv2.findContours(
        mask.view(np.uint8), cv2.RETR_CCOMP, cv2.CHAIN_APPROX_SIMPLE
    )
    polygons = {place: each[:, 0] for place, each in enumerate(contours) if family[0, place, 3] < 0}
    for place, contour in enumerate(contours):
        if (parent := family[0, place, 3]) >= 0:
            outer, hole = polygons[parent], contour[:, 0]
            gate = int(np.linalg.norm(outer - hole[0], axis=1).argmin())
            polygons[parent] = np.concatenate([outer[: gate + 1], hole, hole[:1], outer[gate:]])
    return [polygon for polygon in polygons.values() if len(polygon) >= 3]
