"""An autopilot that manages one gimbal, as ArduPilot does or as PX4 does."""

import math
import time
from abc import abstractmethod
from typing import Any

from lobula.drivers.emulators.wire import Firmware
from lobula.drivers.emulators.world import World
from lobula.drivers.errors import needing_extra

with needing_extra("mavlink"):
    from pymavlink.dialects.v20 import common as mav
    from pymavlink.quaternion import QuaternionBase

_PITCH_RAD, _YAW_RAD = (-1.5, 0.5), (-2.0, 2.0)
_AUTOPILOT = (1, 1)
_PARKED_FLAGS = {
    mav.MAV_MOUNT_MODE_RETRACT: mav.GIMBAL_DEVICE_FLAGS_RETRACT,
    mav.MAV_MOUNT_MODE_NEUTRAL: mav.GIMBAL_DEVICE_FLAGS_NEUTRAL,
}


def _sender(message: Any) -> tuple[int, int]:
    return message.get_srcSystem(), message.get_srcComponent()


def _is_given(*values: float) -> bool:
    return not any(map(math.isnan, values))


class MavlinkFirmware(Firmware):
    """What both autopilots do."""

    protocol, baud = "mavlink", 57600
    autopilot: int
    device_id: int

    def __init__(self, world: World) -> None:
        super().__init__(world)
        self._codec = mav.MAVLink(None, *_AUTOPILOT)
        self._codec.robust_parsing = True
        self.angles_rad, self._goals_rad = [0.0, 0.0], [0.0, 0.0]
        """Pitch and yaw."""
        self.roll_rad, self.has_yaw_axis = 0.0, True
        self.controller, self.top_rad_s = (0, 0), 3.0
        self._attitude_gap_s = 0.2
        self._beat_s = self._attitude_s = self._moved_s = 0.0

    def receive(self, data: bytes) -> bytes:
        replies = (self._answer(each) for each in self._codec.parse_buffer(data) or ())
        return b"".join(each.pack(self._codec) for some in replies for each in some)

    def unasked(self) -> bytes:
        codec, now_s, news = self._codec, time.monotonic(), b""
        reach_rad, self._moved_s = self.top_rad_s * (now_s - self._moved_s), now_s
        for axis, goal_rad in enumerate(self._goals_rad):
            gap_rad = goal_rad - self.angles_rad[axis]
            self.angles_rad[axis] += min(max(gap_rad, -reach_rad), reach_rad)
        if now_s - self._beat_s > 1:
            self._beat_s = now_s
            heartbeat = codec.heartbeat_encode(mav.MAV_TYPE_QUADROTOR, self.autopilot, 0, 0, 0)
            news += heartbeat.pack(codec) + self._status().pack(codec)
        if now_s - self._attitude_s > self._attitude_gap_s:
            self._attitude_s = now_s
            news += self._report(QuaternionBase([self.roll_rad, *self.angles_rad]).q)
        return news

    @abstractmethod
    def _report(self, attitude: list[float]) -> bytes:
        """A GIMBAL_DEVICE_ATTITUDE_STATUS."""

    def _status(self) -> Any:
        return self._codec.gimbal_manager_status_encode(
            0, 0, self.device_id, *self.controller, 0, 0
        )

    def _information(self) -> Any:
        capabilities = mav.GIMBAL_MANAGER_CAP_FLAGS_HAS_PITCH_AXIS
        if self.has_yaw_axis:
            capabilities |= mav.GIMBAL_MANAGER_CAP_FLAGS_HAS_YAW_AXIS
        return self._codec.gimbal_manager_information_encode(
            0, capabilities, self.device_id, 0, 0, *_PITCH_RAD, *_YAW_RAD
        )

    def _aim(self, pitch_rad: float, yaw_rad: float) -> None:
        self._goals_rad[0] = min(max(pitch_rad, _PITCH_RAD[0]), _PITCH_RAD[1])
        if self.has_yaw_axis:
            self._goals_rad[1] = min(max(yaw_rad, _YAW_RAD[0]), _YAW_RAD[1])

    def _answer(self, message: Any) -> list[Any]:
        if message.get_type() != "COMMAND_LONG":
            return []
        replies = [self._codec.command_ack_encode(message.command, mav.MAV_RESULT_ACCEPTED)]
        match message.command, message.param1:
            case mav.MAV_CMD_REQUEST_MESSAGE, mav.MAVLINK_MSG_ID_GIMBAL_MANAGER_INFORMATION:
                replies.append(self._information())
            case mav.MAV_CMD_REQUEST_MESSAGE, mav.MAVLINK_MSG_ID_GIMBAL_MANAGER_STATUS:
                replies.append(self._status())
            case mav.MAV_CMD_SET_MESSAGE_INTERVAL, mav.MAVLINK_MSG_ID_GIMBAL_DEVICE_ATTITUDE_STATUS:
                self._attitude_gap_s = message.param2 / 1e6
            case mav.MAV_CMD_DO_GIMBAL_MANAGER_CONFIGURE, system if system >= 0:
                self.controller = int(system), int(message.param2)
            case mav.MAV_CMD_DO_GIMBAL_MANAGER_CONFIGURE, -3 if _sender(message) == self.controller:
                self.controller = (0, 0)
        return replies


class ArduPilotFirmware(MavlinkFirmware):
    """It obeys anybody's target, and each one takes the mount out of the mode that it was in."""

    autopilot, device_id = mav.MAV_AUTOPILOT_ARDUPILOTMEGA, 1

    def __init__(self, world: World) -> None:
        super().__init__(world)
        self.mode = self.default_mode = mav.MAV_MOUNT_MODE_RC_TARGETING

    def _report(self, attitude: list[float]) -> bytes:
        flags = mav.GIMBAL_DEVICE_FLAGS_YAW_IN_VEHICLE_FRAME | _PARKED_FLAGS.get(self.mode, 0)
        status = self._codec.gimbal_device_attitude_status_encode(
            0, 0, 0, flags, attitude, 0, 0, 0, 0, math.nan, math.nan, self.device_id
        )
        return bytes(status.pack(self._codec))

    def _answer(self, message: Any) -> list[Any]:
        match message.get_type():
            case "GIMBAL_MANAGER_SET_PITCHYAW":
                self._obey((message.pitch, message.yaw), (message.pitch_rate, message.yaw_rate))
            case "GIMBAL_MANAGER_SET_ATTITUDE":
                angles_rad = (math.nan, math.nan)
                if _is_given(*message.q):
                    angles_rad = tuple(QuaternionBase(message.q).euler[1:])
                self._obey(angles_rad, (message.angular_velocity_y, message.angular_velocity_z))
            case "PARAM_REQUEST_READ" if message.param_id == "MNT1_DEFLT_MODE":
                value = message.param_id.encode(), self.default_mode, mav.MAV_PARAM_TYPE_INT8
                return [self._codec.param_value_encode(*value, 1, 0)]
            case "COMMAND_LONG" if message.command == mav.MAV_CMD_DO_MOUNT_CONFIGURE:
                self.mode = int(message.param1)
        return super()._answer(message)

    def _obey(self, angles_rad: tuple[float, float], rates_rad_s: tuple[float, float]) -> None:
        """A target with both angles and rates is dropped."""
        if _is_given(*angles_rad) != _is_given(*rates_rad_s):
            self.mode = mav.MAV_MOUNT_MODE_MAVLINK_TARGETING
            if _is_given(*angles_rad):
                self._aim(*angles_rad)


class Px4Firmware(MavlinkFirmware):
    """It takes only SET_ATTITUDE, and only from its controller. The gimbal reports for itself."""

    autopilot, device_id = mav.MAV_AUTOPILOT_PX4, mav.MAV_COMP_ID_GIMBAL

    def __init__(self, world: World) -> None:
        super().__init__(world)
        self._gimbal_codec = mav.MAVLink(None, _AUTOPILOT[0], self.device_id)

    def _report(self, attitude: list[float]) -> bytes:
        status = self._gimbal_codec.gimbal_device_attitude_status_encode(
            0, 0, 0, mav.GIMBAL_DEVICE_FLAGS_YAW_IN_VEHICLE_FRAME, attitude, 0, 0, 0, 0
        )
        return bytes(status.pack(self._gimbal_codec))

    def _answer(self, message: Any) -> list[Any]:
        is_target = message.get_type() == "GIMBAL_MANAGER_SET_ATTITUDE"
        if is_target and _sender(message) == self.controller and _is_given(*message.q):
            self._aim(*QuaternionBase(message.q).euler[1:])
        return super()._answer(message)
