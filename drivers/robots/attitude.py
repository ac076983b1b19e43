"""Between a gimbal's angles and MAVLink's quaternions, which hold w, x, y and z."""

import math
from collections.abc import Sequence

_STEEP = math.cos(math.radians(85))


def quaternion(pitch_rad: float, yaw_rad: float) -> tuple[float, float, float, float]:
    """With no roll."""
    cos_pitch, sin_pitch = math.cos(pitch_rad / 2), math.sin(pitch_rad / 2)
    cos_yaw, sin_yaw = math.cos(yaw_rad / 2), math.sin(yaw_rad / 2)
    return cos_pitch * cos_yaw, -sin_pitch * sin_yaw, sin_pitch * cos_yaw, cos_pitch * sin_yaw


def pitch_and_yaw_rad(attitude: Sequence[float]) -> tuple[float, float]:
    """Where the camera points, however it is rolled."""
    w, x, y, z = attitude
    ahead, right, up = w * w + x * x - y * y - z * z, 2 * (x * y + w * z), 2 * (w * y - x * z)
    is_upright = w * w + z * z > x * x + y * y
    if is_upright and math.hypot(ahead, right) > _STEEP:
        yaw_rad = math.atan2(right, ahead)
    else:  # straight down, or past it, the line of sight has no heading, but the tilt axis has
        yaw_rad = math.atan2(2 * (w * z - x * y), w * w - x * x + y * y - z * z)
    return math.atan2(up, ahead * math.cos(yaw_rad) + right * math.sin(yaw_rad)), yaw_rad
