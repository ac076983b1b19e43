"""A box on a picture."""

from typing import NamedTuple

import numpy as np
import numpy.typing as npt

from lobula.drivers.device import Image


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

    def as_shares(self, image: Image) -> list[float]:
        return list(np.divide(self, image.shape[1::-1] * 2).tolist())

    @property
    def size(self) -> npt.NDArray[np.float64]:
        return np.array(self[2:], float)

    @property
    def middle(self) -> npt.NDArray[np.float64]:
        return np.asarray(self[:2] + self.size / 2)
