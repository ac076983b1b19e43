"""An ONVIF camera under the station: presets, stops, a cut link, and recordings."""

from contextlib import closing

import pytest

from lobula.controllers.devices.connection import LinkState
from lobula.controllers.driving import service
from lobula.controllers.progress import Cancelled
from lobula.controllers.safety import Arbiter, EmergencyStop
from lobula.drivers.device import STOP, Actuator, Command, Description, Reading
from lobula.drivers.errors import LobulaError
from lobula.drivers.recordings.writer import RecordingWriter
from lobula.drivers.registry import open_device
from tests.support import eventually, guardians, striped_image


def quietly(_progress):
    pass


def connected(station, camera):
    (connection := station.connect(camera.address)).wait_open()
    return connection


def test_zoom_and_presets_pass_the_arbiter():
    clock_s, stop = [0.0], EmergencyStop()
    arbiter = Arbiter(stop, clock=lambda: clock_s[0])
    arbiter.submit(arbiter.claim("Wheels", {Actuator.DRIVE}), Command(zoom=1, preset="Gate"))
    assert arbiter.command() == STOP
    arbiter.submit(arbiter.claim("Tour", {Actuator.PAN_TILT}), Command(preset="Gate"))
    assert arbiter.command() == Command(preset="Gate")
    arbiter.manual(Actuator.ZOOM, Command(zoom=7))
    assert arbiter.command() == Command(zoom=1)
    arbiter.manual(Actuator.ZOOM, None)
    clock_s[0] = 0.6
    assert arbiter.command() == STOP


def test_zoom_is_recorded_and_played_back(tmp_path):
    description = Description("Dome", None, True, frozenset({Actuator.PAN_TILT, Actuator.ZOOM}))
    with (path := tmp_path / "dome.mcap").open("wb") as file:
        writer = RecordingWriter(file, description)
        writer.add_state(1, Reading(command=Command(pan=0.25, zoom=-0.5)))
        writer.add_image(1, striped_image())
        writer.finish()
    with closing(open_device(str(path))) as recording:
        assert recording.read().command == Command(pan=0.25, zoom=-0.5)


def test_a_preset_is_asked_for_once_and_waited_for(station, onvif):
    connection = connected(station, camera := onvif())
    with pytest.raises(LobulaError, match=r"no preset called 'Gate'\. It has Home, Left, Close-up"):
        service.go_to_preset(connection, "Gate", quietly)
    service.go_to_preset(connection, "left", quietly)
    assert camera.angles_deg == pytest.approx([-45, 0], abs=1)
    assert len(camera.asked("GotoPreset")) == 1
    assert not station.under_command


@pytest.mark.parametrize("by_hand", [False, True])
def test_the_emergency_stop_or_a_hand_ends_a_preset_move(station, onvif, by_hand):
    connection = connected(station, camera := onvif())
    camera.dome.go_to = lambda goal: camera.dome.move((-0.01, 0, 0), 1000)  # a long way to go

    def interrupt(_progress):
        if camera.dome.is_moving and by_hand:
            connection.arbiter.manual(Actuator.PAN_TILT, STOP)
        elif camera.dome.is_moving:
            station.stop.press()

    with pytest.raises(Cancelled if by_hand else LobulaError):
        service.go_to_preset(connection, "Left", interrupt)
    eventually(lambda: not camera.dome.is_moving)
    station.stop.release()
    assert connection.arbiter.command() == STOP


def test_a_cut_link_stops_it_and_nothing_resumes(station, onvif):
    connection = connected(station, camera := onvif())

    def cut(_progress):
        if camera.dome.is_moving:
            camera.linked.clear()

    with pytest.raises(LobulaError, match="fallen silent"):
        service.turn(connection, Command(pan=0.1), 60, cut)
    eventually(lambda: not camera.dome.is_moving)
    moves = len(camera.asked("ContinuousMove"))
    camera.linked.set()
    eventually(lambda: connection.state is LinkState.CONNECTED)
    assert len(camera.asked("ContinuousMove")) == moves
    assert len(camera.asked("Stop")) > 1


def test_a_reply_later_than_the_guardians_patience_loses_nothing(station, onvif):
    connection = connected(station, camera := onvif())
    camera.late_s = 1.3
    service.turn(connection, Command(pan=0.1), 1.5, quietly)
    camera.late_s = 0
    eventually(lambda: not connection.may_be_moving)
    assert connection.state is LinkState.CONNECTED
    assert len(camera.asked("GetProfiles")) == 1


def test_a_stop_that_is_not_confirmed_goes_to_the_guardian(station, onvif):
    connection = connected(station, camera := onvif("no-timeout"))
    connection.arbiter.manual(Actuator.PAN_TILT, Command(pan=0.1))
    eventually(lambda: camera.dome.is_moving)
    camera.linked.clear()
    connection.close(timeout_s=20)
    assert camera.dome.is_moving
    assert guardians()
    camera.linked.set()
    eventually(lambda: not camera.dome.is_moving and not guardians())
