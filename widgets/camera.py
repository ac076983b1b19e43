"""The Camera panel: a device's picture, and each stage from there to receptor spikes."""

from collections import deque

import numpy as np
import numpy.typing as npt
from PySide6.QtCore import QRectF, Qt
from PySide6.QtGui import QPainter, QPaintEvent
from PySide6.QtWidgets import QWidget

from lobula.controllers.devices.connection import Connection, LinkState
from lobula.controllers.driving.controller import DrivingController
from lobula.controllers.evolution.job.pilot import Pilot
from lobula.controllers.evolution.method import vision
from lobula.drivers.device import Image
from lobula.widgets.dock import Latest, Panel
from lobula.widgets.views.controls import check_box, column, readout, row
from lobula.widgets.views.empty import OrEmpty
from lobula.widgets.views.picture import draw_array, fitted
from lobula.widgets.views.theme import BLUE, ORANGE, RED, faded, ink, paper
from lobula.widgets.views.transport import Transport

_STRIP_FRAMES = 100
_GAP_PX = 4
_ROW_PX = 18
_CAPTIONS = ("Image", "Receptors", "Contrast", "Spikes", "Space-time")


def _draw_picture(painter: QPainter, band: QRectF, image: Image) -> None:
    # Qt converts all of a picture before it scales it, which is slow for a photo.
    stride = max(int(image.shape[1] / band.width() / painter.device().devicePixelRatioF()), 1)
    draw_array(painter, band, image[::stride, ::stride] if stride > 2 else image)


def _mark_horizon(painter: QPainter, band: QRectF, height: int) -> None:
    if height > 1:
        rows, scale = vision.horizon_rows(height), band.height() / height
        painter.setPen(ORANGE)
        top_px, tall_px = band.top() + rows.start * scale, (rows.stop - rows.start) * scale
        painter.drawRect(QRectF(band.left(), top_px, band.width() - 1, tall_px))


class VisionView(QWidget):
    """Five bands that share their columns, so that a stripe can be followed down through them."""

    def __init__(self) -> None:
        super().__init__()
        self.setToolTip(
            "From the top: the picture; the grey level at each photoreceptor;\n"
            "its Laplace contrast, from 0 to 1; the spikes drawn with that chance;\n"
            f"and the last {_STRIP_FRAMES} rows of grey levels, newest first"
        )
        self.setMinimumSize(240, 150)
        self.image: Image | None = None
        self.contrast: npt.NDArray[np.float32] = np.zeros(0, np.float32)
        self.spikes: npt.NDArray[np.bool_] = np.zeros(0, bool)
        self.strip: deque[Image] = deque(maxlen=_STRIP_FRAMES)
        self.stale = self.picture_only = False
        self._rng = np.random.default_rng()

    def add_frame(self, image: Image, count: int) -> None:
        levels = vision.photoreceptors(image, count)
        if self.strip and len(self.strip[0]) != count:
            self.strip.clear()
        self.strip.appendleft(levels.round().astype(np.uint8))
        self.image, self.contrast = image, vision.contrast_row(levels)
        self.spikes = self._rng.random(count) < self.contrast

    def paintEvent(self, event: QPaintEvent) -> None:
        if self.image is None or not self.strip:
            return
        with QPainter(self) as painter:
            height, width = self.image.shape[:2]
            if self.picture_only and height > 1:
                _draw_picture(painter, fitted(width, height, QRectF(self.rect())), self.image)
            else:
                self._draw_bands(painter, self.image)
            if self.stale:
                painter.fillRect(self.rect(), faded(paper(), 0.75))
                painter.setPen(RED)
                painter.drawText(self.rect(), Qt.AlignmentFlag.AlignCenter, "No new pictures")

    def _draw_bands(self, painter: QPainter, image: Image) -> None:
        picture, levels, contrast, spikes, strip = bands = self._bands(image)
        for band, caption in zip(bands, _CAPTIONS, strict=True):
            beside = QRectF(0, band.top(), band.left() - 6, band.height())
            align = Qt.AlignmentFlag.AlignRight | Qt.AlignmentFlag.AlignVCenter
            painter.drawText(beside, align, caption)
            painter.fillRect(band, paper())
        _draw_picture(painter, picture, image)
        _mark_horizon(painter, picture, len(image))
        draw_array(painter, levels, self.strip[0][None])
        strip.setHeight(strip.height() * len(self.strip) / _STRIP_FRAMES)
        draw_array(painter, strip, np.array(self.strip))

        pitch_px = levels.width() / len(self.contrast)
        radius_px = min(pitch_px, spikes.height()) * 0.3
        painter.setRenderHint(QPainter.RenderHint.Antialiasing)
        painter.setPen(Qt.PenStyle.NoPen)
        for place, (level, fired) in enumerate(zip(self.contrast, self.spikes, strict=True)):
            left_px = levels.left() + place * pitch_px
            tall_px = float(level) * contrast.height()
            bar = QRectF(left_px + 1, contrast.bottom() - tall_px, pitch_px - 2, tall_px)
            painter.fillRect(bar, BLUE)
            painter.setBrush(ORANGE if fired else ink(0.12))
            cell = QRectF(left_px, spikes.top(), pitch_px, spikes.height())
            painter.drawEllipse(cell.center(), radius_px, radius_px)

    def _bands(self, image: Image) -> list[QRectF]:
        left_px = max(map(self.fontMetrics().horizontalAdvance, _CAPTIONS)) + 8
        width_px = float(self.width() - left_px)
        spare_px = self.height() - 4 * _GAP_PX - 2 * _ROW_PX
        contrast_px = min(spare_px * 0.2, 60)
        picture_px = min(spare_px * 0.2, 48)
        if len(image) > 1:
            room = QRectF(0, 0, width_px, spare_px * 0.62)
            width_px, picture_px = fitted(image.shape[1], len(image), room).size().toTuple()
        bands, top_px = [], 0.0
        strip_px = spare_px - picture_px - contrast_px
        for height_px in (picture_px, _ROW_PX, contrast_px, _ROW_PX, strip_px):
            bands.append(QRectF(left_px, top_px, width_px, height_px))
            top_px += height_px + _GAP_PX
        return bands


def _why_no_picture(eye: Connection | None) -> str:
    if eye and eye.state is LinkState.CONNECTED:
        return f"{eye.name} sends no picture. A camera can be paired with it under Set-up."
    return "Connecting…" if eye and eye.state is LinkState.CONNECTING else ""


class CameraPanel(Panel):
    """The current device's picture, as a pilot sees it."""

    def __init__(self, controller: DrivingController) -> None:
        super().__init__()
        station = controller.station
        self._station = station
        self._device, self._frame, self._activity = Latest(), Latest(), Latest()
        self.view = VisionView()
        self.caption, self.transport = readout(), Transport()
        self.stack = OrEmpty(
            self.view,
            "Shows what a camera sees, and the row of photoreceptors that a pilot steers by.",
            "Connect a simulated Khepera",
            lambda: station.connect_simulated("khepera"),
        )
        self.large = check_box("Large picture", "Hide the photoreceptors", self._enlarge)
        (footer := row(self.caption, self.large)).setStretch(0, 1)
        self.setLayout(layout := column(self.stack, self.transport, footer))
        layout.setStretch(0, 1)

    def _enlarge(self, wanted: bool) -> None:
        self.view.picture_only = wanted
        self.view.update()

    def refresh(self) -> None:
        connection = self._station.current
        eye = connection.eye if connection else None
        image = eye.snapshot.reading.image if eye and eye.snapshot else None
        self.transport.follow(eye.player if eye else None)
        self.stack.show_content(image is not None, _why_no_picture(eye))
        self.large.setVisible(image is not None and len(image) > 1)
        if connection is None or eye is None or image is None:
            self.caption.setText("")  # `clear` would lay the window out anew each time
            return

        jobs = (loop.job for loop in self._station.loops if loop.connection is connection)
        pilot = next((job for job in jobs if isinstance(job, Pilot)), None)
        activity = pilot.activity if pilot else None
        count = pilot.genome.recipe.receptors.photoreceptors if pilot else vision.PHOTORECEPTORS
        if self._device.changed(eye):
            self.view.strip.clear()
        if self._frame.changed(image) or not self.view.strip:
            self.view.add_frame(image, count)
        stale = eye.is_stale and not (eye.player and eye.player.paused)
        if self._activity.changed(image, activity, stale):
            if activity and len(activity.receptor_spikes) >= count == len(self.view.contrast):
                self.view.spikes = activity.receptor_spikes[:count]
            self.view.stale = stale
            self.view.update()
            text = f"{eye.name}, {image.shape[1]} × {len(image)} pixels"
            if activity:
                command = activity.command
                text += f". Pilot: left {command.left:+.0%}, right {command.right:+.0%}"
            self.caption.setText(text)
