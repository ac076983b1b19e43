import json
import stat
import sys

import pytest

from lobula.app.commands import doctor
from lobula.app.main import run
from lobula.controllers.devices.address_book import AddressBook
from lobula.controllers.devices.tuning import Tuning
from lobula.drivers.address import Address
from lobula.resources import ROVER_PROGRAM


def copied(folder, *options):
    assert run(["rover", "--out", str(folder), *options]) == 0
    return (folder / "lobula_rover.key").read_text().strip()


def test_each_copy_has_a_new_key_that_only_its_owner_can_read(tmp_path, capsys):
    keys = [copied(tmp_path / name) for name in "ab"]
    assert (keys[0] != keys[1], len(bytes.fromhex(keys[0]))) == (True, 16)
    assert (tmp_path / "a/lobula_rover.py").read_bytes() == ROVER_PROGRAM.read_bytes()
    if sys.platform != "win32":
        assert {stat.S_IMODE(each.stat().st_mode) for each in tmp_path.glob("a/*")} == {0o600}
    assert run(["rover", "--out", str(tmp_path / "a")]) != 0
    assert (tmp_path / "a/lobula_rover.key").read_text().strip() == keys[0]
    out, error = capsys.readouterr()
    assert ("a robot may depend on it" in error, keys[0] in out + error) == (True, False)


def test_a_saved_robot_keeps_its_set_up_through_a_new_key(tmp_path, workspace, passwords, capsys):
    copied(tmp_path / "a", "--host", "127.0.0.1", "--json")
    book = AddressBook(workspace)
    shown = book.address_named(json.loads(capsys.readouterr().out)["connection"])
    book.save(Address.parse(shown), Tuning("Rover", trim=0.1))
    key = copied(tmp_path / "b", "--host", "127.0.0.1:7580")
    assert list(book.entries().values()) == [Tuning("Rover", trim=0.1)]
    assert list(passwords.values()) == [f"lobula+tcp://127.0.0.1:7580?key={key}"]
    assert book.whole(Address.parse(book.address_named("rover"))).options == {"key": key}
    stored = (each for each in workspace.folder.rglob("*") if each.is_file())
    assert not [each for each in stored if key.encode() in each.read_bytes()]


@pytest.mark.parametrize("host", ["", "pi@127.0.0.1", "127.0.0.1:0"])
def test_a_bad_host_writes_nothing(host, tmp_path, capsys):
    assert run(["rover", "--out", str(tmp_path / "a"), "--host", host]) != 0
    assert "give the host" in capsys.readouterr().err
    assert not (tmp_path / "a").exists()


def test_the_doctor_misses_a_lost_key(tmp_path, workspace, passwords):
    def states():
        return [each.state for each in doctor._rovers(workspace)]

    assert states() == ["absent"]
    copied(tmp_path / "a", "--host", "127.0.0.1")
    assert states() == ["ok"]
    passwords.clear()
    assert states() == ["fault"]
