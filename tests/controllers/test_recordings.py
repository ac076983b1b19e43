import logging
import subprocess
from contextlib import closing

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from mcap.reader import make_reader
from mcap.writer import Writer
from mcap_protobuf.decoder import DecoderFactory

from lobula.controllers.devices.tuning import Tuning
from lobula.controllers.evolution.job.pilot import Pilot
from lobula.controllers.progress import unwatched
from lobula.drivers.device import Actuator, Command, Description, Reading, Sensor
from lobula.drivers.errors import DeviceError
from lobula.drivers.recordings import writer
from lobula.drivers.recordings.writer import RecordingWriter
from lobula.drivers.registry import open_device
from tests.genomes import forward_genome
from tests.rigs import MjpegServer, number_in, numbered_picture
from tests.support import LOBULA, Cruise, eventually, write_video

ROVER = Description("Rover", 10, True, frozenset({Actuator.DRIVE}), (Sensor("range", "m"),))


def write_recording(path, count=30):
    readings = [
        Reading(numbered_picture(n, (8, 1)), {"range": n / 7}, Command(n / 50, -0.3), n / 10)
        for n in range(count)
    ]
    with path.open("wb") as file:
        recording = RecordingWriter(file, ROVER)
        for number, reading in enumerate(readings):
            recording.add_state(time_ns := 10**18 + number * 10**8, reading)
            recording.add_image(time_ns, reading.image)
            if number % 5 == 4:
                recording.flush()
        recording.finish()
    return readings


def read_all(path, from_s=0):
    readings = []
    with closing(open_device(str(path))) as device, pytest.raises(EOFError):  # noqa: PT012
        device.seek(from_s)
        while True:
            readings.append(device.read())
    return readings


def plain(readings):
    return [(each.image.tolist(), each.sensors, each.command, each.time_s) for each in readings]


def test_a_recording_gives_back_exactly_what_a_line_camera_robot_sensed(tmp_path):
    written = write_recording(path := tmp_path / "a.MCAP")
    assert plain(read_all(path)) == plain(written)
    assert plain(read_all(path, from_s=1.65)) == plain(written[17:])


def test_one_cut_anywhere_or_damaged_gives_what_is_whole(tmp_path):
    written = plain(write_recording(path := tmp_path / "a.mcap"))
    whole = path.read_bytes()

    @given(st.integers(0, len(whole)), st.sampled_from([b"", bytes(300), b"\xff" * 300]))
    def cut(length, tail):
        path.write_bytes(whole[:length] + tail)
        try:
            kept = plain(read_all(path))
        except DeviceError:
            assert length < len(whole) / 3
        else:
            assert kept == written[: len(kept)]
            assert len(kept) >= 15 or length < len(whole) * 0.6

    cut()


def test_other_files_are_refused_by_name(tmp_path, monkeypatch):
    (path := tmp_path / "a.mcap").write_text("a shopping list")
    with pytest.raises(DeviceError, match="not an MCAP"):
        open_device(str(path))
    (foreign := Writer(str(path))).start()
    foreign.finish()
    with pytest.raises(DeviceError, match="not recorded by Lobula"):
        open_device(str(path))
    monkeypatch.setattr(writer, "VERSION", 2)
    write_recording(path)
    with pytest.raises(DeviceError, match="newer Lobula"):
        open_device(str(path))


def test_a_drive_with_an_outside_camera_is_recorded_for_foxglove(station, bench, tmp_path):
    with MjpegServer(picture=lambda number: numbered_picture(number, (160, 120))) as server:
        (connection := station.connect(bench().address)).wait_open()
        station.retune(connection, Tuning(camera=server.address))
        recorder = station.record(connection, path := tmp_path / "drive.mcap")
        task = station.tasks.start("", lambda _: recorder.run(unwatched))
        station.run(Cruise(), connection)
        eventually(lambda: recorder.readings > 8 and connection.snapshot.reading.command.left)
        logging.getLogger("lobula.drivers").warning("Lost rtsp://me:hunter2@camera.")
        station.stop.press()
        station.disconnect(connection)
        task.wait()

    with path.open("rb") as file:
        messages = list(make_reader(file, True, [DecoderFactory()]).iter_decoded_messages())
    schemas = {channel.topic: schema.name for schema, channel, *_ in messages}
    assert schemas["/camera"] == "foxglove.CompressedImage"
    assert schemas["/command"] == "foxglove.JointStates"
    assert schemas["/sensors/left_speed"] == "foxglove.KeyValuePair"
    events = [each.decoded_message.message for each in messages if each.channel.topic == "/events"]
    assert events[-2:] == ["Lost rtsp://camera/***.", "Emergency stop."]
    pictured = [each for each in read_all(path) if each.image is not None]
    assert len(pictured) > 1.5 * recorder.readings, "frames come at the camera's rate"
    assert (np.diff([number_in(each.image) for each in pictured]) > 0).all()
    assert any(each.command.left and each.sensors["left_speed"] for each in pictured)


def test_a_recording_survives_a_kill(bench, tmp_path):
    path = tmp_path / "a.mcap"
    line = f"record {bench('lobula').address} --seconds 60 --out {path}"
    with subprocess.Popen([*LOBULA, *line.split()], stderr=subprocess.DEVNULL) as process:
        first_size = eventually(
            lambda: path.exists() and (size := path.stat().st_size) > 2000 and size
        )
        eventually(lambda: path.stat().st_size > first_size)
        process.kill()
    assert len(read_all(path)) >= 4


@pytest.mark.parametrize("kind", ["mcap", "mp4"])
def test_playback_pauses_seeks_speeds_up_and_feeds_a_job(station, tmp_path, kind):
    path = tmp_path / f"a.{kind}"
    if kind == "mcap":
        write_recording(path, count=200)
    else:
        write_video(path, [np.dstack([numbered_picture(n)] * 3) for n in range(200)], rate_hz=10)
    (connection := station.connect(str(path))).wait_open()
    player = connection.player

    def shown():
        return number_in(np.atleast_3d(connection.snapshot.reading.image))

    assert player.duration_s == pytest.approx(19.9)
    player.paused = True
    player.seek(12.3)
    eventually(lambda: shown() == 123)
    assert connection.wait_snapshot(connection.snapshot.number, 0.3) is None
    player.seek(99)
    eventually(lambda: shown() == 199)
    player.speed, player.paused = 8.0, False
    eventually(lambda: 60 < shown() < 190 and connection.snapshot.rate_hz > 40)
    station.run(pilot := Pilot(forward_genome()), connection)
    eventually(lambda: pilot.activity and pilot.activity.command.left > 0)
