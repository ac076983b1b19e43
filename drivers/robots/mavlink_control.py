"""Taking control of a MAVLink gimbal, and giving it back as it was found."""

import time

from lobula.drivers.errors import DeviceError
from lobula.drivers.robots.mavlink_peer import US, Peer, mav

HANDOVER_S = 1.5

_KEEP, _RELEASE = -1, -3
_PARKED_MODES = {
    mav.GIMBAL_DEVICE_FLAGS_RETRACT: mav.MAV_MOUNT_MODE_RETRACT,
    mav.GIMBAL_DEVICE_FLAGS_NEUTRAL: mav.MAV_MOUNT_MODE_NEUTRAL,
}


class Control:
    """Any target puts ArduPilot's mount in a mode of its own, and releasing leaves it there.

    ArduPilot reports only whether the mount is parked. If not, its default mode is put back.
    """

    def __init__(self, peer: Peer) -> None:
        self.taken_s: float | None = None
        self._peer, self._may_be_left_over = peer, True
        self._parked_mode: int | None = None
        self._parameter = f"MNT{peer.device_id}_DEFLT_MODE"
        self._default_mode: int | None = None
        self._ask_default_mode()
        peer.request(mav.MAV_CMD_REQUEST_MESSAGE, mav.MAVLINK_MSG_ID_GIMBAL_MANAGER_STATUS)

    def take(self, device_flags: int) -> None:
        if self.taken_s is not None:
            return
        self._may_be_left_over, self.taken_s = False, time.monotonic()
        for flag, mode in _PARKED_MODES.items():
            if device_flags & flag:
                self._parked_mode = mode
        self._peer.withdraw(mav.MAV_CMD_DO_MOUNT_CONFIGURE)
        self._configure(*US)
        self._ask_default_mode()

    def check(self) -> None:
        """Call it after listening. Raises `DeviceError` if another has taken control."""
        parameter, _ = self._peer.newest.get("PARAM_VALUE", (None, 0.0))
        if parameter and parameter.param_id == self._parameter:
            self._default_mode = round(parameter.param_value)
        holder, heard_s = self._holder()
        if holder == US and self._may_be_left_over and self._peer.knows_target:
            self._may_be_left_over, self.taken_s = False, time.monotonic()
            self.release()  # a crash or a cut link left us in control
        elif self.taken_s is not None and heard_s > self.taken_s + HANDOVER_S and holder != US:
            self.taken_s = self._parked_mode = None
            raise DeviceError("Another station, or the autopilot, has control of the gimbal.")

    def release(self) -> None:
        """A mount that was parked goes on pointing, since no pilot is waiting for it."""
        if self.taken_s is None:
            return
        self.taken_s = None
        if self._parked_mode is None:
            mode = self._default_mode
            if mode is None or mode in _PARKED_MODES.values():
                mode = mav.MAV_MOUNT_MODE_RC_TARGETING
            self._set_mode(mode)
        self._configure(_RELEASE, _RELEASE)

    def close(self) -> None:
        self.release()
        if self._parked_mode is not None:
            self._set_mode(self._parked_mode)
        self._peer.finish_commands()

    def _holder(self) -> tuple[tuple[int, int], float]:
        """Who has control, and when that was heard."""
        if "GIMBAL_MANAGER_STATUS" not in self._peer.newest:
            return (0, 0), 0.0
        status, heard_s = self._peer.newest["GIMBAL_MANAGER_STATUS"]
        return (status.primary_control_sysid, status.primary_control_compid), heard_s

    def _ask_default_mode(self) -> None:
        peer = self._peer
        if peer.is_ardupilot and self._default_mode is None:
            name = self._parameter.encode()
            peer.send(peer.codec.param_request_read_encode(*peer.target, name, -1))

    def _set_mode(self, mode: int) -> None:
        if self._peer.is_ardupilot:
            self._peer.command(mav.MAV_CMD_DO_MOUNT_CONFIGURE, mode)

    def _configure(self, system: int, component: int) -> None:
        values = system, component, _KEEP, _KEEP, 0, 0, self._peer.device_id
        self._peer.command(mav.MAV_CMD_DO_GIMBAL_MANAGER_CONFIGURE, *values)
