"""A gimbal behind a MAVLink gimbal manager, by version 2 of the protocol."""

import contextlib
import math
import time
from dataclasses import replace
from typing import Any

from lobula.drivers.address import Address
from lobula.drivers.device import PAN, TILT, Command, Description, Reading
from lobula.drivers.errors import DeviceError
from lobula.drivers.links.link import Link
from lobula.drivers.robots.attitude import pitch_and_yaw_rad, quaternion
from lobula.drivers.robots.linked import LinkedRobot
from lobula.drivers.robots.mavlink_control import HANDOVER_S, Control
from lobula.drivers.robots.mavlink_peer import Peer, mav
from lobula.drivers.robots.servos import Goals, servo_pair

_TOP_DEG_S, _RATE_HZ = 60.0, 20.0
_SILENCE_S, _HOLDING_S = 0.8, 1.0
_ATTITUDE = "GIMBAL_DEVICE_ATTITUDE_STATUS"
_AXIS_FLAGS = {
    PAN.name: mav.GIMBAL_MANAGER_CAP_FLAGS_HAS_YAW_AXIS,
    TILT.name: mav.GIMBAL_MANAGER_CAP_FLAGS_HAS_PITCH_AXIS,
}
# As the attitude is reported: roll and pitch from the horizon, and yaw from the nose.
_TARGET_FLAGS = (
    mav.GIMBAL_MANAGER_FLAGS_ROLL_LOCK
    | mav.GIMBAL_MANAGER_FLAGS_PITCH_LOCK
    | mav.GIMBAL_MANAGER_FLAGS_YAW_IN_VEHICLE_FRAME
)


def _angles_deg(attitude: Any) -> dict[str, float]:
    pitch_rad, yaw_rad = pitch_and_yaw_rad(attitude.q)
    is_from_north = attitude.flags & mav.GIMBAL_DEVICE_FLAGS_YAW_IN_EARTH_FRAME
    if is_from_north and not _may_be_compass(attitude):
        yaw_rad -= attitude.delta_yaw
    return {
        PAN.name: math.degrees(math.remainder(yaw_rad, math.tau)),
        TILT.name: math.degrees(pitch_rad),
    }


def _may_be_compass(attitude: Any) -> bool:
    """Whether its yaw may count from north, with no way to make it count from the nose."""
    if attitude.flags & mav.GIMBAL_DEVICE_FLAGS_YAW_IN_EARTH_FRAME:
        return not math.isfinite(attitude.delta_yaw)
    is_locked = attitude.flags & mav.GIMBAL_DEVICE_FLAGS_YAW_LOCK
    return bool(is_locked and not attitude.flags & mav.GIMBAL_DEVICE_FLAGS_YAW_IN_VEHICLE_FRAME)


def _reach_deg(low_rad: float, high_rad: float, usual_deg: float) -> tuple[float, float]:
    known = low_rad < high_rad  # and neither is NaN
    low_deg, high_deg = (math.degrees(low_rad), math.degrees(high_rad)) if known else (-360, 360)
    return max(low_deg, -usual_deg), min(high_deg, usual_deg)


class MavlinkGimbal(LinkedRobot):
    """It sends angles, not rates, so the gimbal stops by itself when the link is cut."""

    def __init__(self, address: Address) -> None:
        self._moved_s = -math.inf
        self._aimed_deg: dict[str, float] = {}
        super().__init__(Link.open(address, baud=57600), "")

    def _greet(self) -> Description:
        self._peer = peer = Peer(self._link)
        heartbeat = peer.wait_for(
            "HEARTBEAT", "sends no MAVLink heartbeat. Check the port and the baud rate"
        )
        peer.target = heartbeat.get_srcSystem(), 0
        information = peer.wait_for(
            "GIMBAL_MANAGER_INFORMATION",
            "has no gimbal manager. Set up its mount for version 2 of the gimbal protocol",
            lambda: peer.request(
                mav.MAV_CMD_REQUEST_MESSAGE, mav.MAVLINK_MSG_ID_GIMBAL_MANAGER_INFORMATION
            ),
        )
        peer.target = information.get_srcSystem(), information.get_srcComponent()
        peer.device_id = information.gimbal_device_id
        reach_deg = {
            PAN.name: _reach_deg(information.yaw_min, information.yaw_max, 175),
            TILT.name: _reach_deg(information.pitch_min, information.pitch_max, 85),
        }
        # A missing axis still has limits. A manager that names neither axis has not told.
        self._missing = [
            axis for axis, flag in _AXIS_FLAGS.items() if not information.cap_flags & flag
        ]
        if len(self._missing) == len(_AXIS_FLAGS):
            self._missing = []
        reach_deg |= dict.fromkeys(self._missing, (0.0, 0.0))
        self._goals = Goals(reach_deg, _TOP_DEG_S)
        self._control = Control(peer)
        peer.newest.pop(_ATTITUDE, None)
        peer.wait_for(
            _ATTITUDE,
            "does not report the gimbal's attitude. Check the gimbal's power and cable",
            lambda: peer.request(
                mav.MAV_CMD_SET_MESSAGE_INTERVAL,
                mav.MAVLINK_MSG_ID_GIMBAL_DEVICE_ATTITUDE_STATUS,
                1e6 / _RATE_HZ,
            ),
        )
        self.read()
        pair = servo_pair("MAVLink gimbal", reach_deg)
        return replace(pair, rate_hz=_RATE_HZ, sensors=(PAN, TILT), top_turn_deg_s=_TOP_DEG_S)

    def write(self, command: Command) -> None:
        """Control is held only about a movement, so that a pilot or a mission gets it back."""
        command = command.at_speeds(dict.fromkeys(self._missing, 0.0))
        self._goals.advance(command)
        now_s = time.monotonic()
        if command.pan or command.tilt:
            self._moved_s = now_s
            self._control.take(self._peer.newest[_ATTITUDE][0].flags)
            self._aim()
        elif now_s - self._moved_s > _HOLDING_S:
            self._control.release()
        elif self._control.taken_s is not None and self._goals.angles_deg != self._aimed_deg:
            self._aim()  # where the movement ends. More targets would override a pilot's sticks.

    def _aim(self) -> None:
        """By SET_ATTITUDE, since PX4 ignores SET_PITCHYAW."""
        peer, self._aimed_deg = self._peer, self._goals.angles_deg
        attitude, rates = (math.nan,) * 4, (0.0,) * 3  # with no goals yet, this unlocks its yaw
        if goals := self._aimed_deg:
            attitude = quaternion(math.radians(goals[TILT.name]), math.radians(goals[PAN.name]))
            rates = (math.nan,) * 3
        target = *peer.target, _TARGET_FLAGS, peer.device_id
        peer.send(peer.codec.gimbal_manager_set_attitude_encode(*target, attitude, *rates))

    def read(self) -> Reading:
        self._peer.listen()
        attitude, heard_s = self._peer.newest[_ATTITUDE]
        if time.monotonic() - heard_s > _SILENCE_S:
            raise DeviceError("The gimbal does not answer. Check its power and the link.")
        if attitude.failure_flags & ~(
            mav.GIMBAL_DEVICE_ERROR_FLAGS_AT_ROLL_LIMIT
            | mav.GIMBAL_DEVICE_ERROR_FLAGS_AT_PITCH_LIMIT
            | mav.GIMBAL_DEVICE_ERROR_FLAGS_AT_YAW_LIMIT
        ):
            raise DeviceError(f"The gimbal reports a failure, with flags {attitude.failure_flags}.")
        self._control.check()
        if (taken_s := self._control.taken_s) is None:
            self._goals.forget()
        angles_deg = _angles_deg(attitude)
        if not _may_be_compass(attitude):
            self._goals.heard(angles_deg)
        elif taken_s and time.monotonic() > taken_s + HANDOVER_S:
            raise DeviceError(
                "The gimbal reports its yaw from north. Set it to follow the vehicle."
            )
        return Reading(None, angles_deg)

    def close(self) -> None:
        with contextlib.suppress(DeviceError):
            self._control.close()
        super().close()
