"""What is known of a connected gimbal, from its description, its set-up and its learning."""

import numpy as np

from lobula.controllers.devices.connection import Connection
from lobula.controllers.devices.tuning import Tuning
from lobula.controllers.gimbal.method.policy import Policy
from lobula.controllers.gimbal.method.steering import (
    MOST_RATE_HZ,
    USUAL_DELAY_S,
    USUAL_TOP_DEG_S,
    USUAL_VIEW_DEG,
    Geometry,
    MotorFacts,
    focal_widths_at,
)
from lobula.controllers.gimbal.store.policies import RigIdentity
from lobula.drivers.address import Address
from lobula.drivers.device import PAN, TILT, ZOOM, Actuator, Description, Mount
from lobula.drivers.errors import LobulaError

_UPRIGHT = np.diag([1.0, -1.0])
_QUARTER_TURN_BACK = np.array([[0, 1], [-1, 0]])


def set_up_changes(motors: Tuning, eye: Tuning) -> list[str]:
    changes = [f"{motor} inverted" for motor in sorted(motors.inverted & {PAN.name, TILT.name})]
    if eye.rotation_deg:
        changes.append(f"picture turned {eye.rotation_deg}°")
    return changes


def rig_name(connection: Connection) -> str:
    """Its kind, and what Set-up changes of how its picture follows its motors."""
    changes = set_up_changes(connection.tuning, connection.eye.tuning)
    name = connection.offered.name if connection.offered else str(connection.address)
    return f"{name} with {' and '.join(changes)}" if changes else name


def rig_of(connection: Connection) -> RigIdentity:
    """Two gimbals of one kind may differ in lens, mount and delay, so each learns by itself.

    Its place holds no secret, and stays the same with another password or baud rate.
    """
    address, description = connection.address, connection.description
    if address.is_simulated or not (description and description.has_camera):
        return RigIdentity(rig_name(connection))
    words = [address.scheme, address.place]
    for motor in (PAN.name, TILT.name):  # one board may drive several gimbals
        if motor in address.options:
            words += [motor, address.options[motor]]
    if connection.camera_address:
        camera = Address.parse(connection.camera_address)
        words += [camera.scheme, "" if camera.is_file else camera.place]  # it may be a mistyped URL
    elif description.streams:
        words += ["stream", str(description.stream_number)]
    return RigIdentity(rig_name(connection), " ".join(words))


def can_steer(description: Description) -> bool:
    return Actuator.PAN_TILT in description.actuators and {PAN, TILT} <= set(description.sensors)


def control_rate_hz(description: Description) -> float:
    return min(description.rate_hz or MOST_RATE_HZ, MOST_RATE_HZ)


def check_steers(description: Description) -> None:
    if not can_steer(description):
        raise LobulaError(f"{description.name} has no pan-tilt unit that reports its angles.")


def can_zoom(description: Description) -> bool:
    """Steering has to know by how much the lens magnifies."""
    knows_lens = ZOOM in description.sensors and description.most_zoom > 1
    return Actuator.ZOOM in description.actuators and knows_lens


def motor_facts(description: Description) -> MotorFacts:
    rate_hz = control_rate_hz(description)
    return MotorFacts(
        1 / rate_hz,
        description.top_turn_deg_s or USUAL_TOP_DEG_S,
        max(round(rate_hz / (description.command_rate_hz or rate_hz)), 1),
        description.speed_steps,
    )


def _mount(connection: Connection) -> Mount | None:
    return connection.description.mount if connection.description else None


def _described_focal_widths(connection: Connection) -> float | None:
    eye, mount = connection.eye, _mount(connection)
    if not (eye.offered and eye.offered.field_of_view_deg):
        return None
    focal = focal_widths_at(eye.offered.field_of_view_deg)
    if eye.tuning.rotation_deg % 180:  # a picture on its side is narrower
        return focal * mount.picture_aspect if mount else None
    return focal


def _described_delay_s(connection: Connection) -> float | None:
    return connection.eye.offered.picture_delay_s if connection.eye.offered else None


def geometry_of(connection: Connection, policy: Policy | None) -> Geometry:
    """Each fact as it is described, or else as learning measured it, or else as is usual."""
    assert connection.offered is not None
    rate_hz, delay_s = control_rate_hz(connection.offered), _described_delay_s(connection)
    fallback = policy.geometry if policy else Geometry(_UPRIGHT, round(USUAL_DELAY_S * rate_hz))
    to_motors = fallback.to_motors
    if mount := _mount(connection):
        signs = [[-1 if axis.name in connection.tuning.inverted else 1] for axis in (PAN, TILT)]
        to_camera = np.linalg.matrix_power(_QUARTER_TURN_BACK, connection.tuning.rotation_deg // 90)
        to_motors = np.array(signs) * mount.to_motors @ to_camera
    return Geometry(
        to_motors,
        delay_steps=fallback.delay_steps if delay_s is None else round(delay_s * rate_hz),
        motors=motor_facts(connection.offered),
        focal_widths=_described_focal_widths(connection) or fallback.focal_widths,
    )


def assumptions(connection: Connection) -> list[str]:
    """What `geometry_of` takes the camera to be, with no policy to go by."""
    description = connection.description
    if not (description and description.has_camera and can_steer(description)):
        return []
    described = {
        "upright": _mount(connection),
        f"{USUAL_VIEW_DEG:.0f}° wide": _described_focal_widths(connection),
        f"{USUAL_DELAY_S * 1000:.0f} ms late": _described_delay_s(connection),
    }
    return [words for words, fact in described.items() if fact is None]
