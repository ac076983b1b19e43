"""Correlation filters, which find a target's place and its size from one picture to the next."""

import math
from typing import NamedTuple

import numpy as np
import numpy.typing as npt
from scipy import fft

from lobula.controllers.boxes import Box, Pair
from lobula.controllers.tracking.features import CELL_PX, Planes, colours, cut_out, gradients
from lobula.controllers.tracking.tuning import TUNING
from lobula.drivers.device import Image

Spectra = npt.NDArray[np.complex64]

_ADMM_PENALTIES, _FIRST_USUAL_SHARE = (1, 10), 0.6
_COVERED_SHARE = 0.25
"""Of a cell. The target's edges, which tell the most, lie in cells that it partly covers."""
_SIZES, _SIZE_SAMPLE_CELLS, _SIZE_DAMPING = 13, 48, 0.01


def _summit(before: float, top: float, after: float) -> float:
    """Where a parabola through three neighbours is highest, from the middle one."""
    return float((after - before) / max(2 * (2 * top - before - after), 1e-9))


def window_of(box: Box) -> Pair:
    """In its own widths and heights. It is square, unless the box is very long."""
    return np.maximum(TUNING.window_sizes * math.sqrt(box.size.prod()) / box.size, 2)


class Peak(NamedTuple):
    """The best match in one window."""

    box: Box
    strength: float
    """Its height, as a share of the usual one."""
    runner_up: float
    """The highest place beside the match's own box, as a share of that height."""
    spectra: Spectra
    """The window's features, moved so that the match is in the middle."""


class PlaceFilter:
    """STRCF (Li et al., 2018): it is confined to the target, and changes little at a time."""

    def __init__(self, image: Image, box: Box) -> None:
        cells = TUNING.window_cells
        self._window = window_of(box)
        target_cells = cells / self._window
        places = np.arange(cells) - (cells - 1) / 2
        across, down = (np.clip(side / 2 + 0.5 - abs(places), 0, 1) for side in target_cells)
        self._support = self._box_support = np.outer(down, across).astype(np.float32)
        taper = np.hanning(cells + 2)[1:-1]
        self._taper = np.outer(taper, taper).astype(np.float32)
        self._shifts = fft.fftfreq(cells, 1 / cells)
        bell = np.exp(-0.5 * (self._shifts / TUNING.peak_width) ** 2 / target_cells.prod())
        self._wanted = fft.rfft2(np.outer(bell, bell).astype(np.float32))
        spectra = self._spectra(image, box)
        self._filter = np.zeros_like(spectra)
        for inertia in (0, TUNING.inertia, TUNING.inertia):
            self._fit(spectra, inertia)
        # No later picture matches as well as the one that it was made from.
        self._usual_height = _FIRST_USUAL_SHARE * float(self._response(spectra).max()) + 1e-6

    def find(self, image: Image, near: Box) -> Peak:
        spectra, cells = self._spectra(image, near), TUNING.window_cells
        response = self._response(spectra)
        y, x = np.add(np.unravel_index(response[1:-1, 1:-1].argmax(), (2 * cells - 2,) * 2), 1)
        between = _summit(*response[y, x - 1 : x + 2]), _summit(*response[y - 1 : y + 2, x])
        shift = (np.add((x, y), between) - cells) / 2
        across, down = np.exp(2j * np.pi * np.outer(shift, self._shifts) / cells)
        spectra *= np.outer(down, across[: cells // 2 + 1]).astype(np.complex64)
        height = float(response[y, x])
        wide, high = (cells / self._window).astype(int) + 1
        response[max(y - high, 0) : y + high + 1, max(x - wide, 0) : x + wide + 1] = 0
        runner_up = float(response.max()) / max(height, 1e-9)
        middle = near.middle + shift / cells * self._window * near.size
        return Peak(Box.around(middle, near.size), height / self._usual_height, runner_up, spectra)

    def confine(self, box: Box, mask: Image, part: Box) -> None:
        """From now on it learns what the mask covers, and not the background within the box.

        The mask is stretched over that part of the picture, in which the target had that box.
        """
        scale = len(mask) / part.size
        window = box.scaled(self._window).moved(scale, -scale * part[:2])
        covered = cut_out(np.pad(mask, 1), window.moved(1, np.ones(2)), *self._support.shape)
        on_target = np.minimum(covered / np.float32(255 * _COVERED_SHARE), 1)
        self._support = np.maximum(on_target, self._box_support * TUNING.background_weight)

    def strength_of(self, peak: Peak) -> float:
        """Its own, at the place that another filter for the same window has found."""
        middle = slice(TUNING.window_cells - 2, TUNING.window_cells + 3)
        return float(self._response(peak.spectra)[middle, middle].max()) / self._usual_height

    def learn(self, peak: Peak) -> None:
        """No array is changed in place, so a shallow copy keeps the filter as it was."""
        self._usual_height *= 1 + TUNING.peak_rate * (peak.strength - 1)
        self._fit(peak.spectra, TUNING.inertia)

    def _response(self, spectra: Spectra) -> Planes:
        """Twice as fine as the cells, by padding its spectrum. No shift is in the middle."""
        matched, half = (self._filter.conj() * spectra).sum(axis=0), TUNING.window_cells // 2
        fine = np.zeros((4 * half, 2 * half + 1), np.complex64)
        fine[:half, : half + 1], fine[-half:, : half + 1] = matched[:half], matched[half:]
        return np.asarray(fft.fftshift(fft.irfft2(fine)))

    def _fit(self, spectra: Spectra, inertia: float) -> None:
        """Two rounds of ADMM, between fitting the sample and lying on the target."""
        conjugate = spectra.conj()
        energy = (conjugate * spectra).real.sum(axis=0)

        def fitted(pulled: Spectra, pull: float) -> Spectra:
            prior = pulled * np.float32(1 / (inertia + pull))
            miss = self._wanted - (conjugate * prior).sum(axis=0)
            damping = self._taper.size * (inertia + pull)
            return np.asarray(prior + spectra * (miss / (energy + damping)))

        def confined(free: Spectra) -> Spectra:
            return np.asarray(fft.rfft2(fft.irfft2(free) * self._support))

        first, second = _ADMM_PENALTIES
        kept = inertia * self._filter
        free = fitted(kept, first)
        free = fitted(kept + (second + first) * confined(free) - first * free, second)
        # Unlike STRCF, it ends on the confined one. The other clings to a still background.
        self._filter = confined(free)

    def _spectra(self, image: Image, box: Box) -> Spectra:
        side_px = TUNING.window_cells * CELL_PX
        patch = cut_out(image, box.scaled(self._window), side_px, side_px)
        edges, tints = gradients(patch), colours(patch)
        edges *= 1 / np.sqrt(np.square(edges).mean() + 1e-3)
        tints -= tints.mean(axis=(1, 2), keepdims=True)
        tints *= TUNING.colour_weight / np.sqrt(np.square(tints).mean() + 1e-2)
        return np.asarray(fft.rfft2(np.concatenate([edges, tints]) * self._taper))


class SizeFilter:
    """DSST (Danelljan et al., 2014): a filter along a row of cut-outs of growing size."""

    def __init__(self, image: Image, box: Box) -> None:
        self._steps = np.arange(_SIZES) - _SIZES // 2
        cells = box.size * math.sqrt(_SIZE_SAMPLE_CELLS / box.size.prod())
        self._sample_px = (cells.round().clip(3, 12).astype(int) * CELL_PX).tolist()
        self._taper = np.hanning(_SIZES + 2)[1:-1, None].astype(np.float32)
        self._numerator, self._denominator = self._terms(self._spectra(image, box), 0)

    def follow(self, image: Image, box: Box) -> Box:
        """The box at its best size, which is also learned."""
        spectra = self._spectra(image, box)
        matched = (self._numerator * spectra).sum(axis=1) / (
            self._denominator + _SIZE_DAMPING * self._denominator.mean() + 1e-9
        )
        response = fft.irfft(matched, _SIZES)
        best = 1 + int(response[1:-1].argmax())
        step = self._steps[best] + np.clip(_summit(*response[best - 1 : best + 2]), -1, 1)
        numerator, denominator = self._terms(spectra, step)
        self._numerator += TUNING.size_rate * (numerator - self._numerator)
        self._denominator += TUNING.size_rate * (denominator - self._denominator)
        return box.scaled(TUNING.size_step**step)

    def _terms(self, spectra: Spectra, step: float) -> tuple[Spectra, Planes]:
        wanted = fft.rfft(np.exp(-0.5 * (self._steps - step) ** 2).astype(np.float32))
        return wanted[:, None] * spectra.conj(), np.square(abs(spectra)).sum(axis=1)

    def _spectra(self, image: Image, box: Box) -> Spectra:
        parts = (box.scaled(TUNING.size_context * TUNING.size_step**step) for step in self._steps)
        samples = [gradients(cut_out(image, part, *self._sample_px)).ravel() for part in parts]
        # What all sizes share would, once tapered, be a peak at no change.
        return np.asarray(fft.rfft((samples - np.mean(samples, axis=0)) * self._taper, axis=0))
