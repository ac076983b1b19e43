"""ROS messages to and from bytes, and what the standard ones say about a robot."""

import functools
import math
import struct
from collections.abc import Callable
from typing import Any

import numpy as np
from rosbags.serde import SerdeError
from rosbags.typesys import Stores, get_typestore
from rosbags.typesys.store import Typestore

from lobula.drivers.device import BATTERY, RANGE, SPEED, Sensor
from lobula.drivers.ros.topics import BATTERY_STATE, LASER_SCAN, ODOMETRY, RANGE_FINDER, TopicRole

X, Y, HEADING = Sensor("x", "m"), Sensor("y", "m"), Sensor("heading", "°")
TURN_RATE = Sensor("turn_rate", "°/s")
VOLTAGE = Sensor("battery_voltage", "V")
SENSORS = {
    TopicRole.ODOMETRY: (X, Y, HEADING, SPEED, TURN_RATE),
    TopicRole.RANGE: (RANGE,),
    TopicRole.BATTERY: (BATTERY, VOLTAGE),
}

_AHEAD_DEG = 15.0
"""A scanner's range is that of the nearest thing within this angle of straight ahead."""
_MOST_CHARGE = 1.5  # the standard's scale ends at 1, but a TurtleBot3's ends at 100


@functools.cache
def standard_types(release: Stores = Stores.ROS2_HUMBLE) -> Typestore:
    return get_typestore(release)


def new_message(kind: str, **fields: Any) -> Any:
    return standard_types().types[kind](**fields)


def new_header(time_ns: int, frame: str) -> Any:
    seconds, nanoseconds = divmod(time_ns, 10**9)
    stamp = new_message("builtin_interfaces/msg/Time", sec=seconds, nanosec=nanoseconds)
    return new_message("std_msgs/msg/Header", stamp=stamp, frame_id=frame)


def new_twist(forward_m_s: float, left_rad_s: float) -> Any:
    vector = functools.partial(new_message, "geometry_msgs/msg/Vector3", y=0.0)
    linear, angular = vector(x=forward_m_s, z=0.0), vector(x=0.0, z=left_rad_s)
    return new_message("geometry_msgs/msg/Twist", linear=linear, angular=angular)


def to_bytes(message: Any) -> bytes:
    return bytes(standard_types().serialize_cdr(message, message.__msgtype__))


def from_bytes(kind: str, data: bytes) -> Any:
    """Raises `SerdeError` if it is no such message."""
    try:
        return standard_types().deserialize_cdr(memoryview(data), kind)
    except SerdeError:  # `Range` has grown since
        return standard_types(Stores.ROS2_JAZZY).deserialize_cdr(memoryview(data), kind)


def _odometry(message: Any) -> dict[Sensor, float]:
    pose, twist = message.pose.pose, message.twist.twist
    w, x, y, z = (getattr(pose.orientation, part) for part in "wxyz")
    return {
        X: pose.position.x,
        Y: pose.position.y,
        HEADING: math.degrees(math.atan2(2 * (w * z + x * y), w * w + x * x - y * y - z * z)),
        SPEED: twist.linear.x,
        TURN_RATE: math.degrees(twist.angular.z),
    }


def _nearest(ranges_m: Any, least_m: float, most_m: float) -> dict[Sensor, float]:
    """By ROS's REP 117, −∞ is too near to measure, +∞ is too far, and NaN is a failure."""
    known_m = ranges_m[(ranges_m >= least_m) | np.isneginf(ranges_m)]
    return {RANGE: np.clip(known_m.min(), least_m, most_m)} if known_m.size else {}


def _range(message: Any) -> dict[Sensor, float]:
    return _nearest(np.array([message.range]), message.min_range, message.max_range or math.inf)


def _scan(message: Any) -> dict[Sensor, float]:
    angles = message.angle_min + message.angle_increment * np.arange(len(message.ranges))
    ahead_m = message.ranges[np.cos(angles) >= math.cos(math.radians(_AHEAD_DEG))]
    # Many scanners give 0 for a beam that did not come back.
    return _nearest(
        np.where(ahead_m == 0, np.inf, ahead_m), message.range_min, message.range_max or math.inf
    )


def _battery(message: Any) -> dict[Sensor, float]:
    charge = message.percentage
    percent = charge if charge > _MOST_CHARGE else 100 * charge
    return {BATTERY: np.clip(percent, 0, 100), VOLTAGE: message.voltage}


_READERS: dict[str, Callable[[Any], dict[Sensor, float]]] = {
    ODOMETRY: _odometry,
    RANGE_FINDER: _range,
    LASER_SCAN: _scan,
    BATTERY_STATE: _battery,
}


def sensor_values(kind: str, message: Any) -> dict[str, float]:
    """Without those that the robot does not measure."""
    values = _READERS[kind](message)
    return {sensor.name: float(value) for sensor, value in values.items() if math.isfinite(value)}


def stamp_ns(data: bytes) -> int:
    """Of a message that begins with a header, without reading the rest."""
    seconds, nanoseconds = struct.unpack_from("<iI" if data[1] & 1 else ">iI", data, 4)
    return int(seconds * 10**9 + nanoseconds)
