"""The pictures in ROS's and Foxglove's messages, which name their encodings alike."""

from typing import Any

import cv2
import numpy as np

from lobula.drivers.device import Image
from lobula.drivers.errors import UnreadableImage

# The channels of each, and the conversion that it needs.
_LAYOUTS: dict[str, tuple[int, int | None]] = {
    "mono": (1, None),
    "rgb": (3, None),
    "bgr": (3, cv2.COLOR_BGR2RGB),
    "rgba": (4, cv2.COLOR_RGBA2RGB),
    "bgra": (4, cv2.COLOR_BGRA2RGB),
    "bayer_rggb": (1, cv2.COLOR_BayerRGGB2RGB),
    "bayer_bggr": (1, cv2.COLOR_BayerBGGR2RGB),
    "bayer_gbrg": (1, cv2.COLOR_BayerGBRG2RGB),
    "bayer_grbg": (1, cv2.COLOR_BayerGRBG2RGB),
    "uyvy": (2, cv2.COLOR_YUV2RGB_UYVY),
    "yuyv": (2, cv2.COLOR_YUV2RGB_YUYV),
    "nv12": (1, cv2.COLOR_YUV2RGB_NV12),
    "nv21": (1, cv2.COLOR_YUV2RGB_NV21),
}
_OTHER_NAMES = {
    "8uc1": "mono8",
    "8uc3": "bgr8",
    "8uc4": "bgra8",
    "16uc1": "mono16",
    "yuv422": "uyvy",
    "yuv422_yuy2": "yuyv",
}


def picture_in(message: Any) -> Image:
    """Raw or compressed. Raises `UnreadableImage`, whose text says what is wrong with it."""
    data = np.frombuffer(message.data, np.uint8)
    try:
        return _raw(message, data) if hasattr(message, "encoding") else _compressed(message, data)
    except (ValueError, cv2.error) as error:
        raise UnreadableImage("a picture's data does not fit its size") from error


def _raw(message: Any, data: Image) -> Image:
    encoding = _OTHER_NAMES.get(message.encoding.lower(), message.encoding.lower())
    if (layout := encoding.removesuffix("8").removesuffix("16")) not in _LAYOUTS:
        raise UnreadableImage(f"the encoding '{message.encoding}' is not one of colour or grey")
    (channels, conversion), depth = _LAYOUTS[layout], 2 if encoding.endswith("16") else 1
    rows = message.height * 3 // 2 if layout.startswith("nv") else message.height
    row_bytes = message.width * channels * depth
    if not (rows and row_bytes):
        raise UnreadableImage("a picture is empty")
    step = max(message.step, row_bytes)
    padded = data[: rows * step].reshape(rows, step)
    parts = padded[:, :row_bytes].reshape(rows, message.width, channels, depth)
    pixels = parts[..., 0 if getattr(message, "is_bigendian", False) else -1]  # the high byte
    if conversion is not None:
        return np.asarray(cv2.cvtColor(pixels, conversion))
    return np.array(pixels[..., 0] if channels == 1 else pixels)


def _compressed(message: Any, data: Image) -> Image:
    """ROS's format reads as in `rgb8; jpeg compressed bgr8`: the camera's, and then the stored."""
    if not data.size or (pixels := cv2.imdecode(data, cv2.IMREAD_ANYCOLOR)) is None:
        raise UnreadableImage(f"a picture in the format '{message.format}' cannot be decoded")
    cameras, _, stored = message.format.partition(";")
    if pixels.ndim == 3:
        conversion = None if "compressed rgb" in stored else cv2.COLOR_BGR2RGB
    else:
        conversion = _LAYOUTS.get(cameras[:-1], _LAYOUTS["mono"])[1] if "bayer" in cameras else None
    return np.asarray(pixels if conversion is None else cv2.cvtColor(pixels, conversion))
