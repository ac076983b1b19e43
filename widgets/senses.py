"""What a pilot's eye and receptors make of a picture, as bands that lie beneath it."""

import re
from collections.abc import Callable, Sequence
from functools import partial
from typing import NamedTuple

import numpy as np
import numpy.typing as npt
from PySide6.QtCore import QLineF, QRectF, Qt
from PySide6.QtGui import QColor, QPainter

from lobula.controllers.evolution.job.pilot import Activity
from lobula.controllers.evolution.method.vision import contrast_row
from lobula.widgets.views.legend import draw_legend
from lobula.widgets.views.theme import BLUE, GREEN, ORANGE, PURPLE, faded, ink

_RECEPTOR = re.compile(r"(.+?)(?:(?: in sector)? (\d+))?(?:, (.+))?")
_SPAN_COLOURS = (BLUE, ORANGE, GREEN, PURPLE)
_FULL_CUE = 2.0
_FARTHEST_M = 5.0

Values = npt.NDArray[np.float32]


class Band(NamedTuple):
    caption: str
    draw: Callable[[QPainter, QRectF], None]
    stretch: float = 0.0
    """Its share of the spare height. With none, it is as high as a line of text."""


def parts_of(receptor_name: str) -> tuple[str, str, str]:
    """Its cue, the number of its sector or photoreceptor, and its span. The last two may be ""."""
    found = _RECEPTOR.fullmatch(receptor_name)
    assert found is not None
    return found[1], found[2] or "", found[3] or ""


def _cells(band: QRectF, count: int) -> list[QRectF]:
    width_px = band.width() / count
    return [
        QRectF(band.left() + place * width_px, band.top(), width_px, band.height())
        for place in range(count)
    ]


def _draw_contrast(contrast: Values, painter: QPainter, band: QRectF) -> None:
    for level, cell in zip(contrast.tolist(), _cells(band, len(contrast)), strict=True):
        painter.fillRect(cell.adjusted(1, (1 - level) * cell.height(), -1, 0), BLUE)


def _draw_spikes(spikes: Values, names: Sequence[str], painter: QPainter, band: QRectF) -> None:
    painter.setRenderHint(QPainter.RenderHint.Antialiasing)
    for place, cell in enumerate(_cells(band, len(spikes))):
        if names:
            painter.setPen(ink())
            beside = cell.adjusted(cell.height(), 0, 0, 0)
            painter.drawText(beside, Qt.AlignmentFlag.AlignVCenter, names[place])
            cell.setWidth(cell.height())
        radius_px = min(cell.width(), cell.height()) * 0.3
        painter.setPen(Qt.PenStyle.NoPen)
        painter.setBrush(ORANGE if spikes[place] else ink(0.12))
        painter.drawEllipse(cell.center(), radius_px, radius_px)


def _draw_cues(
    groups: Sequence[Sequence[float]], names: Sequence[str], painter: QPainter, band: QRectF
) -> None:
    """In each cell, a bar for each span, up from the middle if the cue is above its usual."""
    middle_px, gap_px = band.center().y(), band.width() / len(groups) * 0.1
    for place, cell in enumerate(_cells(band, len(groups))):
        painter.setPen(ink(0.3))
        painter.drawLine(QLineF(cell.topLeft(), cell.bottomLeft()))
        if names:
            painter.setPen(ink())
            painter.drawText(cell.adjusted(4, 0, 0, 0), Qt.AlignmentFlag.AlignVCenter, names[place])
            cell.setLeft(cell.left() + painter.fontMetrics().horizontalAdvance(names[place]))
        bars = _cells(cell.adjusted(gap_px, 0, -gap_px, 0), len(groups[place]))
        for value, bar, colour in zip(groups[place], bars, _SPAN_COLOURS, strict=False):
            tall_px = float(np.clip(value / _FULL_CUE, -1, 1)) * band.height() / 2
            painter.fillRect(QRectF(bar.left(), middle_px, bar.width() - 1, -tall_px), colour)
            painter.fillRect(QRectF(bar.left(), middle_px, bar.width(), 1), ink(0.4))


def _draw_spans(spans_s: Sequence[float], painter: QPainter, band: QRectF) -> None:
    names = (f"{span_s:g} s" for span_s in spans_s)
    draw_legend(painter, band, list(zip(_SPAN_COLOURS, names, strict=False)))


def receptor_bands(activity: Activity, levels: Values) -> list[Band]:
    """Every receptor but the constant bias. `levels` are those of the photoreceptors."""
    recipe = activity.genome.recipe
    names = recipe.receptor_names(activity.genome.robot)
    cues: dict[str, dict[str, list[float]]] = {}
    wheels = {}
    for name, value in zip(names, activity.receptors.tolist(), strict=True):
        cue, place, span = parts_of(name)
        if span:
            band, cell = (cue, place) if place else ("own motion", cue)
            cues.setdefault(band, {}).setdefault(cell, []).append(value)
        elif "wheel" in cue:
            wheels[cue] = value
    bands = []
    for cue, cells in cues.items():
        labels = [cell for cell in cells if not cell.isdecimal()]
        bands.append(Band(cue.capitalize(), partial(_draw_cues, [*cells.values()], labels), 1))
    if cues:
        bands.append(Band("Mean over", partial(_draw_spans, recipe.memory_s)))
    else:
        bands.append(Band("Contrast", partial(_draw_contrast, contrast_row(levels)), 1))
        bands.append(Band("Spikes", partial(_draw_spikes, activity.receptors[: len(levels)], ())))
    if wheels:
        bands.append(Band("Wheels", partial(_draw_spikes, np.array([*wheels.values()]), [*wheels])))
    return bands


def draw_nearness(nearness_per_m: Values, painter: QPainter, picture: QRectF) -> None:
    """Over a rover's picture: for each sector, the distance within which its eye sees nothing."""
    line_px = painter.fontMetrics().height()
    cells = _cells(picture, len(nearness_per_m))
    for nearness, cell in zip(nearness_per_m.tolist(), cells, strict=True):
        free_m = 1 / max(nearness, 1 / _FARTHEST_M)
        painter.fillRect(cell, faded(ORANGE, min(max(nearness, 0) * 0.15, 0.6)))
        cell.setTop(cell.bottom() - line_px)
        painter.fillRect(cell.adjusted(0, 0, -1, 0), QColor(0, 0, 0, 150))
        painter.setPen(Qt.GlobalColor.white)
        painter.drawText(cell, Qt.AlignmentFlag.AlignCenter, f"{free_m:.1f}")
