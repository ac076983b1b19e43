"""The park rover as a ROS 2 robot on loopback. Like many, it has no watchdog."""

import math
import threading
import time
from typing import Any

import numpy as np

from lobula.drivers.address import Address
from lobula.drivers.device import Command, Scene, Simulator
from lobula.drivers.emulators.wire import Emulator
from lobula.drivers.emulators.world import World
from lobula.drivers.registry import open_device
from lobula.drivers.ros.dds import Participant
from lobula.drivers.ros.messages import from_bytes, new_header, new_message, new_twist, to_bytes
from lobula.drivers.ros.network import LOOPBACK, RosNetwork
from lobula.drivers.ros.topics import BATTERY_STATE, IMAGE, ODOMETRY, TWIST, Topic

_NAMESPACE = "/emulated"
_POLL_S = 0.02


class RosEmulator(Emulator):
    """It takes `cmd_vel`, and publishes `camera/image_raw`, `odom` and `battery_state`."""

    def __init__(self, seed: int | None = None) -> None:
        body = open_device(
            Address.parse("sim://park" if seed is None else f"sim://park?seed={seed}")
        )
        assert isinstance(body, Simulator)
        self._body, self.world = body, World(body)
        self._half_track_m = body.scene().width_m / 2
        speed_m_s = self.world.top_speed_m_s
        self.address = (
            f"ros2://0{_NAMESPACE}?interface={LOOPBACK}"
            f"&speed={speed_m_s:g}&turn={math.degrees(speed_m_s / self._half_track_m):.0f}"
        )
        self._participant = participant = Participant(RosNetwork(0, LOOPBACK))
        self._commands = participant.subscription(Topic(f"{_NAMESPACE}/cmd_vel", TWIST))
        self._camera = participant.publisher(Topic(f"{_NAMESPACE}/camera/image_raw", IMAGE))
        self._odometry = participant.publisher(Topic(f"{_NAMESPACE}/odom", ODOMETRY))
        self._battery = participant.publisher(Topic(f"{_NAMESPACE}/battery_state", BATTERY_STATE))
        self._twist = new_twist(0.0, 0.0)
        self._closing = threading.Event()
        self._thread = threading.Thread(target=self._serve, name="emulator", daemon=True)
        self._thread.start()

    def close(self) -> None:
        self._closing.set()
        self._thread.join()
        self._participant.close()

    def _serve(self) -> None:
        published = None
        while not self._closing.is_set():
            self._commands.wait(_POLL_S)
            self._participant.look()
            for _, data in self._commands.take():
                self._obey(from_bytes(TWIST, data))
            if (reading := self.world.sense()) is not published:
                published, now_ns = reading, time.time_ns()
                self._camera.publish(_image(reading.image, now_ns))
                self._odometry.publish(_odometry(self._body.scene(), self._twist, now_ns))
                self._battery.publish(_battery(self.world.battery_percent, now_ns))

    def _obey(self, twist: Any) -> None:
        turn_m_s = twist.angular.z * self._half_track_m
        wheels_m_s = twist.linear.x + np.array([-turn_m_s, turn_m_s])
        shares = np.nan_to_num(wheels_m_s / self.world.top_speed_m_s).clip(-1, 1)
        self._twist = twist
        self.world.drive(Command(*shares.tolist()))


def _image(image: Any, time_ns: int) -> bytes:
    height, width, _ = image.shape
    layout = {"height": height, "width": width, "step": 3 * width, "is_bigendian": 0}
    header = new_header(time_ns, "camera")
    return to_bytes(
        new_message(IMAGE, header=header, encoding="rgb8", data=image.ravel(), **layout)
    )


def _odometry(scene: Scene, twist: Any, time_ns: int) -> bytes:
    def geometry(name: str, **fields: object) -> Any:
        return new_message(f"geometry_msgs/msg/{name}", **fields)

    half_rad, certain = scene.heading_rad / 2, np.zeros(36)
    pose = geometry(
        "Pose",
        position=geometry("Point", x=scene.x_m, y=scene.y_m, z=0.0),
        orientation=geometry(
            "Quaternion", x=0.0, y=0.0, z=math.sin(half_rad), w=math.cos(half_rad)
        ),
    )
    message = new_message(
        ODOMETRY,
        header=new_header(time_ns, "odom"),
        child_frame_id="base_link",
        pose=geometry("PoseWithCovariance", pose=pose, covariance=certain),
        twist=geometry("TwistWithCovariance", twist=twist, covariance=certain),
    )
    return to_bytes(message)


def _battery(percent: float, time_ns: int) -> bytes:
    unmeasured = ("voltage", "temperature", "current", "charge", "capacity", "design_capacity")
    unknown = ("power_supply_status", "power_supply_health", "power_supply_technology")
    message = new_message(
        BATTERY_STATE,
        header=new_header(time_ns, "base_link"),
        percentage=percent / 100,
        present=True,
        **dict.fromkeys(unmeasured, math.nan),
        **dict.fromkeys(unknown, 0),
        **dict.fromkeys(("cell_voltage", "cell_temperature"), np.zeros(0, np.float32)),
        **dict.fromkeys(("location", "serial_number"), ""),
    )
    return to_bytes(message)
