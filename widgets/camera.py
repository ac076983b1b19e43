"""The Camera panel: a device's picture, and what the pilot on it makes of that."""

from collections import deque
from functools import partial

import numpy as np
from PySide6.QtCore import QRectF, Qt
from PySide6.QtGui import QPainter, QPaintEvent
from PySide6.QtWidgets import QWidget

from lobula.controllers.devices.connection import Connection, LinkState
from lobula.controllers.driving.controller import DrivingController
from lobula.controllers.evolution.job.pilot import BLIND, Activity, Pilot
from lobula.controllers.evolution.method import vision
from lobula.drivers.device import Image
from lobula.widgets.dock import Latest, Panel
from lobula.widgets.pilot_controls import pilot_on
from lobula.widgets.senses import Band, Values, draw_nearness, receptor_bands
from lobula.widgets.views.controls import check_box, column, readout, row
from lobula.widgets.views.empty import OrEmpty
from lobula.widgets.views.picture import draw_array, fitted
from lobula.widgets.views.theme import ORANGE, RED, faded, ink, paper
from lobula.widgets.views.transport import Transport

_STRIP_FRAMES = 100
_GAP_PX = 3
_PICTURE_STRETCH = 4.0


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
    """Bands that share their columns, so that a stripe can be followed down through them."""

    def __init__(self) -> None:
        super().__init__()
        self.setToolTip(
            "From the top: the picture, the grey level at each photoreceptor, what the running\n"
            f"pilot's network is given, and the last {_STRIP_FRAMES} rows of grey levels. A cue's "
            "bar points up\nwhen it is above its usual. A rover's picture shows the metres that "
            "seem free ahead"
        )
        self.setMinimumSize(240, 150)
        self.image: Image | None = None
        self.strip: deque[Image] = deque(maxlen=_STRIP_FRAMES)
        self.activity: Activity | None = None
        self.nearness_per_m: Values | None = None
        """By a rover's eye, which has no photoreceptors."""
        self.seen_share = 1.0
        """Of the picture's width, by that eye."""
        self.stale = self.picture_only = False

    def add_frame(self, image: Image, count: int) -> None:
        if self.strip and len(self.strip[0]) != count:
            self.strip.clear()
        self.strip.appendleft(vision.photoreceptors(image, count).round().astype(np.uint8))
        self.image = image

    def bands(self, image: Image) -> list[Band]:
        stretch = _PICTURE_STRETCH if len(image) > 1 else 0
        levels = self.strip[0].astype(np.float32)
        senses = receptor_bands(self.activity, levels) if self.activity else []
        if self.nearness_per_m is not None:
            return [Band("Free (m)", partial(self._draw_image, image), stretch), *senses]
        return [
            Band("Image", partial(self._draw_image, image), stretch),
            Band("Grey levels", partial(draw_array, image=self.strip[0][None])),
            *senses,
            Band("Earlier", self._draw_strip, 1),
        ]

    def paintEvent(self, event: QPaintEvent) -> None:
        if self.image is None or not self.strip:
            return
        with QPainter(self) as painter:
            height, width = self.image.shape[:2]
            if self.picture_only and height > 1:
                self._draw_image(self.image, painter, fitted(width, height, QRectF(self.rect())))
            else:
                self._draw_bands(painter, self.image)
            if self.stale:
                painter.fillRect(self.rect(), faded(paper(), 0.75))
                painter.setPen(RED)
                painter.drawText(self.rect(), Qt.AlignmentFlag.AlignCenter, "No new pictures")

    def _draw_bands(self, painter: QPainter, image: Image) -> None:
        bands, metrics = self.bands(image), self.fontMetrics()
        left_px = max(metrics.horizontalAdvance(band.caption) for band in bands) + 8
        lines_px = sum(not band.stretch for band in bands) * metrics.height()
        spare_px = max(self.height() - lines_px - (len(bands) - 1) * _GAP_PX, 1)
        unit_px = spare_px / sum(band.stretch for band in bands)
        area = QRectF(left_px, 0, self.width() - left_px, unit_px * _PICTURE_STRETCH)
        # A picture keeps its shape, unless that would leave the cues too narrow to read.
        if len(image) > 1 and not self.activity:
            area.setWidth(fitted(image.shape[1], len(image), area).width())
        for band in bands:
            area.setHeight(band.stretch * unit_px or metrics.height())
            painter.setPen(ink())
            align = Qt.AlignmentFlag.AlignRight | Qt.AlignmentFlag.AlignVCenter
            painter.drawText(QRectF(0, area.top(), left_px - 6, area.height()), align, band.caption)
            painter.fillRect(area, paper())
            painter.save()
            band.draw(painter, QRectF(area))
            painter.restore()
            area.moveTop(area.bottom() + _GAP_PX)

    def _draw_image(self, image: Image, painter: QPainter, area: QRectF) -> None:
        _draw_picture(painter, area, image)
        if self.nearness_per_m is not None:
            aside_px = area.width() * (1 - self.seen_share) / 2
            draw_nearness(self.nearness_per_m, painter, area.adjusted(aside_px, 0, -aside_px, 0))
        elif not self.picture_only:
            _mark_horizon(painter, area, len(image))

    def _draw_strip(self, painter: QPainter, area: QRectF) -> None:
        area.setHeight(area.height() * len(self.strip) / _STRIP_FRAMES)
        draw_array(painter, area, np.array(self.strip))


def _what_it_does(pilot: Pilot | None) -> str:
    if pilot is None or pilot.activity is None:
        return ""
    if pilot.is_blind:
        return BLIND
    command, how = pilot.activity.command, "Paused after" if pilot.paused else "Pilot:"
    return f"{how} left {command.left:+.0%}, right {command.right:+.0%}."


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
            "Shows what a camera sees, and what a running pilot makes of it.",
            "Connect a simulated Khepera",
            lambda: station.connect_simulated("khepera"),
        )
        self.large = check_box("Large picture", "Hide what lies beneath the picture", self._enlarge)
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

        pilot = pilot_on(self._station, connection)
        activity = pilot.activity if pilot else None
        count = pilot.genome.recipe.receptors.photoreceptors if pilot else vision.PHOTORECEPTORS
        if self._device.changed(eye, count):
            self.view.strip.clear()
        if self._frame.changed(image) or not self.view.strip:
            self.view.add_frame(image, count)
        stale = eye.is_stale and not (eye.player and eye.player.paused)
        if self._activity.changed(image, activity, stale, pilot and pilot.paused):
            sight = pilot.sight if pilot else None
            self.view.nearness_per_m = sight.eye.nearness_per_m.copy() if sight else None
            self.view.seen_share = sight.eye.share if sight else 1.0
            self.view.activity, self.view.stale = activity, stale
            self.view.update()
            source = f"{eye.name}, {image.shape[1]} × {len(image)} pixels"
            self.caption.setText(f"{_what_it_does(pilot)} {source}".strip())
