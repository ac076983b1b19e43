"""A box on a picture."""

from typing import NamedTuple

import numpy as np
import numpy.typing as npt

from lobula.drivers.device import Image

Pair = npt.NDArray[np.float64]
"""An x and a y, or a width and a height."""


class Box(NamedTuple):
    """An upright rectangle, in the pixels of its picture."""

    left: float
    top: float
    width: float
    height: float

    @classmethod
    def from_shares(cls, shares: npt.ArrayLike, image: Image) -> "Box":
        """From the form that alarms are stored and sent in, which fits a picture of any size."""
        return cls(*np.multiply(shares, image.shape[1::-1] * 2).tolist())

    @classmethod
    def around(cls, middle: Pair, size: Pair) -> "Box":
        return cls(*(middle - size / 2).tolist(), *size.tolist())

    def scaled(self, factor: float | Pair) -> "Box":
        """About its middle."""
        return Box.around(self.middle, self.size * factor)

    def moved(self, scale: float | Pair, shift_px: Pair) -> "Box":
        """With its whole picture, which is magnified about its corner and then shifted."""
        return Box.around(self.middle * scale + shift_px, self.size * scale)

    def as_shares(self, image: Image) -> list[float]:
        return list(np.divide(self, image.shape[1::-1] * 2).tolist())

    @property
    def size(self) -> Pair:
        return np.array(self[2:], float)

    @property
    def middle(self) -> Pair:
        return np.array([self.left + self.width / 2, self.top + self.height / 2])

    def overlap(self, other: "Box") -> float:
        """The area that both cover, as a share of what either covers."""
        right = min(self.left + self.width, other.left + other.width)
        bottom = min(self.top + self.height, other.top + other.height)
        both = max(right - max(self.left, other.left), 0) * max(
            bottom - max(self.top, other.top), 0
        )
        return both / (self.width * self.height + other.width * other.height - both)

    def is_on(self, image: Image) -> bool:
        """Whether its middle is."""
        x, y = self.left + self.width / 2, self.top + self.height / 2
        return bool(0 <= x <= image.shape[1] and 0 <= y <= image.shape[0])

    def inside(self, image: Image) -> "Box":
        """Its part in the picture."""
        first, last = np.clip([self[:2], self[:2] + self.size], 0, image.shape[1::-1])
        return Box(*first.tolist(), *(last - first).tolist())

    def change_to(self, other: "Box") -> npt.NDArray[np.float64]:
        """The shift in its own widths and heights, and the logarithm of each side's growth."""
        return np.append((other.middle - self.middle) / self.size, np.log(other.size / self.size))

    def changed(self, change: npt.NDArray[np.float64]) -> "Box":
        """By what `change_to` gave."""
        return Box.around(self.middle + change[:2] * self.size, self.size * np.exp(change[2:]))
