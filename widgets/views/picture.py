"""Arrays as pictures."""

from collections.abc import Sequence

import numpy as np
import numpy.typing as npt
from PySide6.QtCore import QRectF, QSizeF
from PySide6.QtGui import QColor, QImage, QPainter

from lobula.drivers.device import Image

_FORMATS = {
    1: QImage.Format.Format_Grayscale8,
    3: QImage.Format.Format_RGB888,
    4: QImage.Format.Format_RGBA8888,
}


def draw_array(painter: QPainter, target: QRectF, image: Image) -> None:
    """Stretch grey, RGB or RGBA pixels over the target, without copying them if it can."""
    pixels = np.ascontiguousarray(image)
    height, width = pixels.shape[:2]
    row_bytes = pixels.size // height
    kind = _FORMATS[row_bytes // width]
    painter.drawImage(target, QImage(pixels.data, width, height, row_bytes, kind))


def fitted(width: float, height: float, room: QRectF) -> QRectF:
    """The largest rectangle of that shape, in the middle of the room."""
    scale = min(room.width() / width, room.height() / height)
    result = QRectF(room.topLeft(), QSizeF(width * scale, height * scale))
    result.moveCenter(room.center())
    return result


def coloured(shares: npt.NDArray[np.floating], colours: Sequence[QColor]) -> Image:
    """Numbers from 0 to 1, as a blend along those colours."""
    stops = np.array([colour.getRgb()[:3] for colour in colours])  # type: ignore[index]
    levels, places = np.linspace(0, 1, 256), np.linspace(0, 1, len(stops))
    table = np.column_stack([np.interp(levels, places, channel) for channel in stops.T])
    return np.asarray(
        table.astype(np.uint8).take((shares.clip(0, 1) * 255).astype(np.uint8), axis=0)
    )
