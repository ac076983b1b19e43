"""Pictures in colour, whatever the camera."""

import cv2
import numpy as np

from lobula.drivers.device import Image


def as_rgb(image: Image) -> Image:
    """A grey picture gets three equal channels. Any other is returned as it is."""
    return np.asarray(cv2.cvtColor(image, cv2.COLOR_GRAY2RGB)) if image.ndim == 2 else image
