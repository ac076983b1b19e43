"""Aiming a camera. A person asks for each move, so it does not wait for pictures as a job does."""

import time
from collections.abc import Callable, Collection

from lobula.controllers.devices.connection import Connection
from lobula.controllers.pacing import Moment
from lobula.controllers.progress import Cancelled, Progress, Report
from lobula.drivers.device import AT_PRESET, Actuator, Command, Reading
from lobula.drivers.errors import LobulaError

PRESET_PATIENCE_S = 20.0

_REPEAT_S = 0.05
_AIMING = {Actuator.PAN_TILT: "pan or tilt", Actuator.ZOOM: "zoom"}


def turn(camera: Connection, speeds: Command, seconds: float, report: Report) -> None:
    """Pan, tilt and zoom at steady speeds, then stop."""
    assert camera.offered is not None
    needed = [each for each in _AIMING if any(getattr(speeds, motor) for motor in each.value)]
    for actuator in needed:
        if actuator not in camera.offered.actuators:
            raise LobulaError(f"{camera.name} cannot {_AIMING[actuator]}.")
    _hold(camera, needed, speeds, seconds, report)


def go_to_preset(
    camera: Connection, name: str, report: Report, asked_at: Moment | None = None
) -> None:
    """Until it is there. Raises `Cancelled` if the user takes over by hand."""
    assert camera.offered is not None
    presets = camera.offered.presets
    matches = [each for each in presets if each.casefold() == name.strip().casefold()]
    if not matches:
        known = f"It has {', '.join(presets)}." if presets else "It has none."
        raise LobulaError(f"{camera.name} has no preset called '{name}'. {known}")
    command = Command(preset=name if name in presets else matches[0])

    def is_there(reading: Reading) -> bool:
        return reading.command == command and bool(reading.sensors.get(AT_PRESET.name))

    if not _hold(camera, _AIMING, command, PRESET_PATIENCE_S, report, asked_at, is_there):
        raise LobulaError(
            f"{camera.name} did not reach {name} in {PRESET_PATIENCE_S:g} s, and was stopped."
        )


def _hold(
    camera: Connection,
    actuators: Collection[Actuator],
    command: Command,
    seconds: float,
    report: Report,
    asked_at: Moment | None = None,
    is_done: Callable[[Reading], bool] = lambda _: False,
) -> bool:
    """Whether it was done before the time was up."""
    assert camera.snapshot is not None
    arbiter, latest, seen = camera.arbiter, camera.snapshot, camera.snapshot.number
    lease = arbiter.claim("A move of the camera", actuators, asked_at)
    started_s = latest.reading.time_s if camera.lockstep else time.monotonic()
    elapsed_s = 0.0
    try:
        while elapsed_s < seconds:
            report(Progress(note=f"Moving {camera.name}"))
            if any(map(arbiter.is_manual, actuators)):
                raise Cancelled
            arbiter.submit(lease, command)
            camera.advance()
            snapshot = camera.wait_snapshot(seen, min(_REPEAT_S, seconds - elapsed_s))
            if lease.revoked_because:
                raise LobulaError(lease.revoked_because)
            if snapshot:
                latest, seen = snapshot, snapshot.number
                if is_done(snapshot.reading):
                    return True
            elapsed_s = (latest.reading.time_s if camera.lockstep else time.monotonic()) - started_s
    finally:
        arbiter.release(lease)
    return False
