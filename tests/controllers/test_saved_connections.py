import stat

import keyring.backends.fail
import keyring.backends.null
import numpy as np
import pytest

from lobula.app.main import run
from lobula.controllers.devices.address_book import AddressBook, address_named
from lobula.controllers.devices.tuning import Tuning
from lobula.drivers.address import Address
from lobula.drivers.device import Actuator, Command
from lobula.drivers.errors import LobulaError
from tests.support import eventually

SECRET = "rtsp://me:p@ss@camera.invalid/live?token=hunter2"


def test_tuning_scales_trims_inverts_and_turns():
    tuning = Tuning(trim=0.1, inverted=frozenset({"left", "lift"}), rotation_deg=90)
    assert tuning.for_motors(Command(1, 1, 1), 0.5) == Command(-0.5, 0.45, -1)
    assert Tuning(trim=-0.25).for_motors(Command(1, 1), 1) == Command(0.75, 1)
    assert tuning.upright(np.array([[1], [2]], np.uint8)).tolist() == [[2, 1]]


def test_saved_tuning_is_in_force_from_the_first_command(station, bench):
    robot = bench("lobula")
    tuning = Tuning("Röver & co", 0.2, frozenset({"left"}), 180)
    station.book.save(Address.parse(robot.address.partition("?")[0]), tuning)
    assert address_named(station.book.entries(), " RÖVER & CO").startswith("lobula+serial")
    (connection := station.connect(robot.address)).wait_open()
    connection.arbiter.manual(Actuator.DRIVE, Command(1, 1))
    eventually(lambda: robot.moving)
    assert {each for each in robot.heard if each.left} == {Command(-1, 0.8)}
    assert connection.name == "Röver & co"


def test_the_secrets_of_a_replaced_outside_camera_are_deleted(station, passwords):
    robot = Address.parse("pitanq://robot.invalid")
    station.book.save(robot, Tuning(camera=SECRET))
    assert passwords
    station.book.save(robot, Tuning(camera="camera://0"))
    assert not passwords


def test_the_secrets_of_a_removed_camera_are_deleted(passwords):
    assert (run(["cameras", "add", SECRET]), bool(passwords)) == (0, True)
    assert (run(["cameras", "remove", "rtsp://camera.invalid/***1"]), passwords) == (0, {})


def test_secrets_go_to_the_keyring_alone(station, passwords):
    address, book = Address.parse(SECRET), station.book
    book.save(address, Tuning())
    book.save(Address.parse("pitanq://robot.invalid"), Tuning(camera=SECRET))
    stored = b"".join(path.read_bytes() for path in station.workspace.folder.iterdir())
    assert b"camera.invalid" in stored
    assert not [secret for secret in (b"p@ss", b"hunter2", b"/live") if secret in stored]
    assert "live" not in str(passwords.keys())
    assert book.whole(Address.parse("rtsp://camera.invalid/***1")).with_password() == SECRET
    book.forget(address)
    assert passwords, "the robot's camera still needs it"
    book.forget(Address.parse("pitanq://robot.invalid"))
    assert (passwords, book.entries()) == ({}, {})


@pytest.mark.parametrize("backend", [keyring.backends.fail, keyring.backends.null])
def test_with_no_keyring_secrets_go_to_a_private_file(workspace, backend):
    keyring.set_keyring(backend.Keyring())
    AddressBook(workspace).save(Address.parse(SECRET), Tuning())
    (saved,) = (book := AddressBook(workspace)).entries()
    assert book.whole(Address.parse(saved)).with_password() == SECRET
    (file,) = (path for path in workspace.folder.iterdir() if b"hunter2" in path.read_bytes())
    assert stat.S_IMODE(file.stat().st_mode) == 0o600
    book.forget(Address.parse(saved))
    assert b"hunter2" not in file.read_bytes()
    with pytest.raises(LobulaError, match="Type the whole address"):
        book.whole(Address.parse(saved))


def test_cameras_on_one_server_are_told_apart_but_not_by_a_new_password(station):
    texts = [SECRET, SECRET.replace("hunter2", "other"), SECRET.replace("p@ss", "new")]
    shown = [str(station.book.whole(Address.parse(text))) for text in texts]
    assert [text[-4:] for text in shown] == ["***1", "***2", "***1"]
    assert len(set(map(station.book.camera_key, shown))) == 2
