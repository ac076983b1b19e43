import json
import os
import shutil
import signal
import subprocess
import sys
import threading
from contextlib import closing

import PIL.Image
import pytest

from lobula.app.main import run
from lobula.controllers.evolution.store.genome import Genome
from lobula.controllers.evolution.store.run_store import RunStore
from lobula.controllers.walkway.method.masks import overlap
from lobula.controllers.walkway.store.mask_files import read_mask
from lobula.drivers import discovery
from lobula.drivers.registry import open_device
from tests.genomes import random_genome, small_robot_recipe
from tests.photos import path_mask, photo_folder
from tests.rigs import MjpegServer
from tests.support import LOBULA, eventually, guardians


@pytest.fixture
def lobula(capsys, tmp_path, monkeypatch):
    def call(line):
        status = run(line.split())
        return status, *capsys.readouterr()

    monkeypatch.chdir(tmp_path)
    return call


def test_copy_a_recipe_evolve_and_evaluate(lobula):
    assert lobula("recipe paper --out mine.toml")[0] == 0
    line = "evolve sim://blimp --recipe mine.toml --seed 4 --generations 2 --out g.json --json"
    status, out, progress = lobula(line)
    assert (status, json.loads(out)["generations"]) == (0, 2)
    assert "Generation 1 of 2" in progress
    assert Genome.load("g.json").robot == "blimp"
    assert [each["recipe"] for each in json.loads(lobula("runs --json")[1])] == ["mine"]
    line = (
        "evaluate g.json sim://blimp --trials 3 --seconds 2 --scramble-vision --trace t.csv --json"
    )
    assert json.loads(lobula(line)[1])["trials"] == 3


def test_the_workspace_option_goes_before_or_after_the_command(lobula):
    lobula("--workspace elsewhere evolve sim://khepera --generations 1")
    assert "khepera" in lobula("runs --workspace elsewhere")[1]
    assert "No runs" in lobula("runs")[1]


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("evolve", "Give a robot"),
        ("evolve sim://kepera --out new.json", "not a known robot"),
        ("evolve sim://khepera --recipe papr", "No recipe is called 'papr'"),
        ("evolve sim://khepera --seed x", "--seed"),
        ("evolve sim://khepera --generations 0", "--generations"),
        ("evolve sim://khepera --out .", "not a plain file"),
        ("evolve sim://khepera --out g.json/deeper.json", "cannot be written"),
        ("evolve --resume 5", "no run 5"),
        ("evolve --resume 5 --seed 1", "Leave them out"),
        ("evolve sim://khepera?room=none.toml", "none.toml cannot be read"),
        ("evolve sim://khepera --start-from 3", "no run 3"),
        ("export 1 --out a.csv", "no run 1"),
        ("evaluate none.json", "none.json cannot be read"),
        ("evaluate g.json camera://0", "not a simulated robot"),
        ("evaluate g.json --seconds nan", "seconds must be"),
        ("evaluate g.json --trials 0", "trials must be"),
        ("recipe paper --out g.json", "exists"),
        ("drive sim://khepera --left 2 --right 0 --seconds 1", "--left must be"),
        ("drive sim://khepera --left 0 --right nan --seconds 1", "--right must be"),
        ("drive khepera+serial:///none --left 0 --right 0 --seconds 1", "does not exist"),
        ("record sim://khepera --seconds 1 --out g.json", "should end in .mcap"),
        ("record sim://khepera --seconds 1 --out g.json/a.mcap", "cannot be written"),
        ("emulate roomba", "no emulator of 'roomba'"),
        ("evolv", "No such command"),
    ],
)
def test_bad_input_gets_one_line_and_leaves_nothing_behind(lobula, tmp_path, line, cause):
    random_genome().save("g.json")
    status, out, error = lobula(line)
    assert status != 0
    assert (out, error.count("\n")) == ("", 1)
    assert cause in error
    assert {path.name for path in tmp_path.iterdir()} <= {"g.json", "workspace"}
    assert "No runs" in lobula("runs")[1]


@pytest.mark.parametrize("ending", ["kill", "terminate"])
@pytest.mark.slow
def test_a_killed_run_keeps_its_generations_and_resumes_to_the_same_end(lobula, workspace, ending):
    def generations_done():
        with RunStore.open(workspace) as store:
            return sum(run.generations_done for run in store.runs())

    line = "evolve sim://khepera --recipe paper --seed 3 --generations"
    with subprocess.Popen([*LOBULA, *line.split(), "9999"], stderr=subprocess.PIPE) as process:
        seen = eventually(lambda: (done := generations_done()) >= 3 and done)
        getattr(process, ending)()
        assert b"Traceback" not in process.stderr.read()
    done = generations_done()
    assert done >= seen
    lobula(f"evolve --resume 1 --generations {done + 2} --out resumed.json")
    lobula(f"{line} {done + 2} --out whole.json")
    assert Genome.load("resumed.json") == Genome.load("whole.json")


@pytest.mark.skipif(sys.platform != "linux", reason="other systems always have a display")
@pytest.mark.parametrize(
    ("display", "message"),
    [({}, "There is no display"), ({"DISPLAY": ":4711"}, ":4711 cannot be opened")],
)
def test_with_no_display_it_points_to_the_commands(display, message):
    hidden = ("DISPLAY", "WAYLAND_DISPLAY", "QT_QPA_PLATFORM", "XDG_SESSION_TYPE")
    environment = {name: value for name, value in os.environ.items() if name not in hidden}
    done = subprocess.run(LOBULA, env=environment | display, capture_output=True, text=True)
    assert (done.returncode, done.stderr.count("\n")) == (1, 1)
    assert message in done.stderr
    assert "lobula --help" in done.stderr


@pytest.mark.skipif(sys.platform == "win32", reason="sends a POSIX signal")
def test_the_real_window_comes_back_to_its_task_and_closes_on_a_signal(workspace):
    log, settings = workspace.folder / "lobula.log", workspace.folder / "window.ini"
    workspace.folder.mkdir(parents=True, exist_ok=True)
    settings.write_text("[General]\nlayout=Evolve\n")
    left_as = settings.read_text()
    with subprocess.Popen(LOBULA, stderr=subprocess.PIPE) as process:
        try:
            eventually(lambda: log.exists() and "Connected to Simulated Khepera" in log.read_text())
        finally:
            process.send_signal(signal.SIGTERM)
        assert b"Traceback" not in process.stderr.read()
    assert process.returncode == 0
    assert "ERROR" not in log.read_text()
    assert settings.read_text() != left_as


def test_the_window_needs_no_heavy_library():
    code = "import sys, app.main, app.window; print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", code], text=True).split()
    assert not {"numba", "cv2", "av", "pydantic", "rich"} & set(loaded)


def test_a_simulated_drive_is_hurried_and_recorded_in_simulated_time(lobula):
    line = "drive sim://blimp --left 0.2 --right -0.2 --seconds 200 --record a.mcap --json"
    assert json.loads(lobula(line)[1])["sensors"]["altitude"] == pytest.approx(1.5, abs=0.1)
    with closing(open_device("a.mcap")) as recording:
        assert recording.duration_s == pytest.approx(200, abs=0.2)
        recording.seek(100)
        assert recording.read().command.right == -0.2


def test_drive_an_emulator_that_the_command_serves(lobula, monkeypatch):
    monkeypatch.setitem(sys.modules, "bluetooth", None)
    serve = [*LOBULA, "emulate", "e-puck2", "--port", "0"]
    with subprocess.Popen(serve, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL) as emulator:
        address = emulator.stdout.readline().decode().strip()
        status, out, _ = lobula(f"drive {address} --left 1 --right -1 --seconds 1 --json")
        emulator.terminate()
    assert (status, emulator.returncode) == (0, 0)
    assert 0.03 < json.loads(out)["sensors"]["left_travel"] < 0.15
    _, out, hint = lobula("devices --json")
    assert "sim://blimp" in [each["address"] for each in json.loads(out)]
    assert "serial port" in hint


def test_a_lost_link_ends_a_drive_with_an_error(lobula, bench):
    robot = bench("epuck2")
    threading.Thread(target=lambda: eventually(lambda: robot.moving) and robot.unplug()).start()
    status, _, error = lobula(f"drive {robot.address} --left 1 --right 1 --seconds 60")
    assert status == 1
    assert error.splitlines()[-1].endswith("may still be moving.")
    robot.plug_in()
    eventually(lambda: not robot.moving and not guardians(), "the guardian goes on trying")


def test_a_recording_of_a_frozen_camera_ends_on_time(lobula):
    with MjpegServer() as server:
        server.mode = "repeat"
        assert lobula(f"record {server.address} --seconds 0.2 --out a.mcap")[0] == 0


_SLOW_TO_EXIT = """
import ctypes, gc, sys
from lobula.app.main import main
from lobula.drivers.registry import open_device
libc = ctypes.CDLL(None)
libc.__cxa_atexit(libc.usleep, 300_000, None)  # as a library's destructors may take
camera = open_device(sys.argv.pop())
camera.read()
camera.close()
gc.freeze()  # as the window does, which makes Python quick to end
main()
"""


@pytest.mark.slow
@pytest.mark.skipif(sys.platform != "linux", reason="it calls into the C library")
def test_a_command_ends_cleanly_while_ffmpeg_waits_for_a_camera():
    with MjpegServer(0.5) as server:
        line = [sys.executable, "-c", _SLOW_TO_EXIT, "runs", "--json", server.address]
        assert json.loads(subprocess.check_output(line)) == []


@pytest.mark.slow
def test_a_study_is_summed_up_and_exported(lobula):
    line = "evolve sim://khepera --recipe paper --seed 2 --generations 2 --runs 3 --out g.json"
    assert "median" in lobula(line)[1]
    result = json.loads(lobula("evolve --resume 2 --json")[1])
    assert [run["seed"] for run in result["runs"]] == [2, 3, 4]
    best = max(result["runs"], key=lambda run: run["retest"]["fitness"])
    assert f"seed {best['seed']}" in Genome.load("g.json").name
    assert lobula("export 1 --out a.CSV")[0] == lobula("export 3 --out a.json")[0] == 0
    assert "seed 4" in Genome.load("a.json").name
    subprocess.run([*LOBULA, "export", "1", "--out", "a.png"], check=True)
    assert PIL.Image.open("a.png").convert("RGB").size == (1600, 1000)


def test_a_ready_made_pilot_steers_and_a_real_robot_evolves(lobula, bench, tmp_path):
    robot = bench("lobula")
    assert lobula(f"pilot khepera {robot.address} --seconds 0.5")[0] == 0
    assert any(each.left + each.right > 0 for each in robot.heard)
    robot.world.battery_percent = 5
    status, _, error = lobula(f"evolve {robot.address} --recipe {small_robot_recipe(tmp_path, 1)}")
    assert status == 1
    assert "--resume 1" in error
    assert "battery is low" in error
    assert "Stopped" in lobula("evolve --resume 1")[2], "it finds the robot again"


def test_the_walkway_commands_from_photos_to_a_drive(lobula, tmp_path, offline):
    photo_folder(tmp_path / "photos", 3)
    status, _, note = lobula("walkway click photos/0.png --on 80,100 --off 5,5 --out masks/0.png")
    assert (status, "colour and texture" in note) == (0, True)
    assert "imported: 1" in lobula("walkway import photos masks")[1]
    assert lobula("walkway export photos --out data")[0] == 0
    assert overlap(read_mask(tmp_path / "data/masks/0.png"), path_mask()) > 0.9
    (tmp_path / "photos" / "bad.jpg").touch()
    assert json.loads(lobula("walkway segment grey photos --out found --json")[1])["skipped"] == [
        "bad.jpg"
    ]
    for number, letter in enumerate("SRL"):
        (tmp_path / "sorted" / letter).mkdir(parents=True)
        shutil.copy(tmp_path / "found" / f"{number}.png", tmp_path / "sorted" / letter)
    assert lobula("walkway train-steering sorted --out s.onnx")[0] == 0
    assert lobula("walkway steer s.onnx found --report a.csv")[0] == 0
    assert (tmp_path / "a.csv").read_text().split() == [
        "file,action",
        "0.png,straight",
        "1.png,right",
        "2.png,left",
    ]
    assert lobula("walkway follow starter sim://park --steering s.onnx --seconds 2")[0] == 0
    for line, cause in (
        ("click photos/0.png --on 999,1 --out a.png", "within the photo's 160 × 120"),
        ("click photos/0.png --on 1,1 --out photos/0.png", "0.png is an input too"),
        ("segment grey photos --out data/masks", "is no computed mask"),
        ("train masks --out a.onnx", "needs the folders images and masks"),
        ("steer s.onnx nowhere --report b.csv", "no such file"),
    ):
        assert cause in lobula(f"walkway {line}")[2]


def test_the_doctor_names_faults_with_their_remedies(lobula, workspace, monkeypatch):
    status, out, _ = lobula("doctor")
    assert (status, "The window can open" in out) == (0, True)
    monkeypatch.setattr(
        discovery, "serial_ports", lambda: [discovery.Found("serial", "", "/dev/barred")]
    )
    (workspace.folder / "lobula.sqlite").write_text("not a database " * 100)
    status, out, _ = lobula("doctor --json")
    faults = {
        each["subject"]: each["detail"] for each in json.loads(out) if each["state"] == "fault"
    }
    assert status == 1
    assert ("dialout" in faults["Serial port"], "--workspace" in faults["Workspace"]) == (
        True,
        True,
    )
