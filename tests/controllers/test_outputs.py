import os
from urllib.parse import quote

import pytest

from lobula.controllers.devices.address_book import AddressBook
from lobula.controllers.devices.tuning import Tuning
from lobula.controllers.gimbal.store.policies import POLICY
from lobula.controllers.gimbal.store.transitions import TRANSITIONS
from lobula.controllers.outputs import OutputKind, Outputs, table
from lobula.drivers.address import Address
from lobula.drivers.errors import LobulaError
from lobula.resources import GIMBAL_POLICY

ANYTHING = OutputKind("file", lambda _: True)


@pytest.fixture
def photo(tmp_path):
    (path := tmp_path / "photos" / "a b.png").parent.mkdir()
    path.write_text("a photo")
    return path


@pytest.mark.parametrize("link", [os.link, os.symlink])
def test_an_input_is_known_under_any_name(workspace, tmp_path, photo, link):
    link(photo, alias := tmp_path / "alias")
    book = AddressBook(workspace)
    book.save(Address.parse(str(photo.parent)), Tuning(name="Yard"))
    book.save(Address.parse("sim://khepera"), Tuning(name="Robot", camera=str(photo)))
    in_a_uri = (f"sim://room?{option}={quote(str(photo))}" for option in ("room", "photo"))
    for source in (photo, photo.parent, photo.as_uri(), "yard", "Robot", *in_a_uri):
        with pytest.raises(LobulaError, match="alias is an input"):
            Outputs(workspace, source).file(alias, ANYTHING)
    assert Outputs(workspace, "sim://room", tmp_path / "missing").file(alias, ANYTHING) == alias


@pytest.mark.parametrize(
    "name",
    [
        *("", "lobula.sqlite", "LOBULA.SQLITE-WAL", "lobula.log", "window.ini", "recordings"),
        *("walkway/models/new.onnx", "surveillance/scenes/a.npz", "mine/../gimbal/a/b.onnx"),
    ],
)
def test_a_workspace_keeps_its_places_before_it_exists(workspace, name):
    with pytest.raises(LobulaError, match="workspace"):
        Outputs(workspace).file(workspace.folder / name, TRANSITIONS)
    assert not workspace.folder.exists()


def test_a_workspace_is_kept_through_links_and_when_it_is_not_the_one_in_use(workspace, tmp_path):
    with workspace.database():
        (workspace.folder / "recordings").symlink_to(tmp_path / "disk")
    (tmp_path / "link").symlink_to(workspace.folder / "lobula.old.log")
    for in_use, name in ((workspace, "disk/a"), (None, "link"), (None, "workspace/rooms/a")):
        with pytest.raises(LobulaError, match="workspace keeps"):
            Outputs(in_use).file(tmp_path / name, ANYTHING)


@pytest.mark.parametrize("name", ["mine.npz", "gimbals/a.npz", "gimbal/a.npz", "gimbal/rig/a.npz"])
def test_a_workspace_has_room_for_the_users_files_and_for_kinds_at_home(workspace, name):
    Outputs(workspace).write(path := workspace.folder / name, TRANSITIONS, "mine")
    assert path.read_text() == "mine"


@pytest.mark.parametrize("earlier", ["", "a,b\r\n1,2\r\n", "a,b\n", "a\n1\n"])
def test_a_table_replaces_an_empty_file_or_one_with_its_headings(tmp_path, earlier):
    (path := tmp_path / "photo.png").write_text(earlier)
    with Outputs(None).writing_csv(path, "a,b", "a") as write:
        write(3, 4)
    assert path.read_text() == "a,b\n3,4\n"


def test_a_table_to_which_the_user_added_a_column_is_theirs(tmp_path):
    (path := tmp_path / "a.csv").write_text("a,b,notes\n")
    with pytest.raises(LobulaError, match="is no table of a,b"):
        Outputs(None).file(path, table("a,b"))


def test_a_released_model_is_recognised():
    assert POLICY.matches(GIMBAL_POLICY)


def test_two_files_of_a_folder_need_two_names(tmp_path):
    with pytest.raises(LobulaError, match="two outputs"):
        Outputs(None).folder(tmp_path, ANYTHING, ["a", "b", "a"])
