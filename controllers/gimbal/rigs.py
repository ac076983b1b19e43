"""What is known of a connected gimbal."""

import numpy as np

from lobula.controllers.devices.connection import Connection
from lobula.controllers.devices.tuning import Tuning
from lobula.controllers.gimbal.pilots import Geometry
from lobula.controllers.gimbal.policy import Policy
from lobula.drivers.address import Address
from lobula.drivers.device import PAN, TILT, Actuator, Description
from lobula.drivers.sim.catalogue import GIMBAL, world_at
from lobula.drivers.sim.gimbal_mechanics import ASPECT, TOP_DEG_S, Build

_QUARTER_TURN_BACK = np.array([[0, 1], [-1, 0]])


def _quirks(motors: Tuning, eye: Tuning) -> list[str]:
    quirks = [f"{motor} inverted" for motor in sorted(motors.inverted & {PAN.name, TILT.name})]
    return quirks + [f"picture turned {eye.rotation_deg}°"] * bool(eye.rotation_deg)


def rig_name(connection: Connection) -> str:
    """All that a policy depends on, as far as it can be known."""
    quirks, offered = _quirks(connection.tuning, connection.eye.tuning), connection.offered
    name = offered.name if offered else str(connection.address)
    return f"{name} with {' and '.join(quirks)}" if quirks else name


def can_steer(description: Description) -> bool:
    return Actuator.PAN_TILT in description.actuators and {PAN, TILT} <= set(description.sensors)


def _build_at(address: Address) -> Build | None:
    return Build.at(address) if world_at(address) is GIMBAL else None


def quick_build(address: Address, tuning: Tuning) -> Build | None:
    """Of a simulated gimbal that can be run without pictures, which knows nothing of Set-up."""
    return None if tuning.camera or _quirks(tuning, tuning) else _build_at(address)


def _as_set_up(built: Geometry, connection: Connection) -> Geometry:
    signs = [[-1 if axis.name in connection.tuning.inverted else 1] for axis in (PAN, TILT)]
    turns = connection.eye.tuning.rotation_deg // 90
    # Offsets are in picture widths, and a picture on its side is narrower.
    to_camera = np.linalg.matrix_power(_QUARTER_TURN_BACK, turns % 4) / ASPECT ** (turns % 2)
    return built._replace(to_motors=np.array(signs) * built.to_motors @ to_camera)


def geometry_of(connection: Connection, policy: Policy | None) -> Geometry:
    """As a simulator is built and set up, as learning measured it, or as a rig usually is."""
    assert connection.offered is not None
    if build := _build_at(connection.address):
        known = _as_set_up(Geometry.of(build), connection)
    else:
        known = policy.geometry if policy else Geometry.of(Build())
    return known._replace(top_deg_s=connection.offered.top_turn_deg_s or TOP_DEG_S)
