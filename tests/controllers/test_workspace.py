import logging
from concurrent.futures import ThreadPoolExecutor

import pytest

from lobula.controllers.journal import Journal
from lobula.controllers.workspace import Workspace
from lobula.controllers.workspace.schema import VERSION
from lobula.drivers.errors import LobulaError
from lobula.drivers.files import replacing, write_text


def pragma(workspace, text):
    with workspace.database() as database:
        return database.execute(f"PRAGMA {text}").fetchone()


def test_an_explicit_folder_beats_the_environment(workspace, tmp_path):
    assert workspace.folder == tmp_path / "workspace"
    assert Workspace.find(tmp_path / "other").folder == tmp_path / "other"


def test_a_workspace_is_closed_to_other_users(workspace, tmp_path):
    (old := tmp_path / "old").mkdir(0o755)
    (everybodys := tmp_path / "tmp").mkdir()
    everybodys.chmod(0o1777)
    folders = [Workspace.find(each).folder for each in (None, old, everybodys)]
    assert [each.stat().st_mode & 0o777 for each in folders] == [0o700, 0o700, 0o777]


def test_many_may_create_one_workspace_at_once(workspace):
    with ThreadPoolExecutor(8) as pool:
        assert set(pool.map(pragma, [workspace] * 8, ["user_version"] * 8)) == {(VERSION,)}
    assert pragma(workspace, "journal_mode") == ("wal",)


def test_a_newer_workspace_is_refused_and_left_alone(workspace):
    pragma(workspace, f"user_version = {VERSION + 1}")
    before = (workspace.folder / "lobula.sqlite").read_bytes()
    with pytest.raises(LobulaError, match="newer Lobula"):
        pragma(workspace, "user_version")
    assert (workspace.folder / "lobula.sqlite").read_bytes() == before


def test_a_damaged_or_misplaced_workspace_is_named(workspace):
    write_text(damaged := workspace.folder / "lobula.sqlite", "not a database " * 100)
    for unusable in (workspace, Workspace(damaged)):
        with pytest.raises(LobulaError, match="--workspace"):
            pragma(unusable, "user_version")


def test_a_failed_write_leaves_the_old_file(tmp_path):
    def fail_midway():
        with replacing(path) as draft:
            draft.write_text("half")
            raise OSError(28, "No space left on device")

    write_text(path := tmp_path / "new" / "a.txt", "old")
    with pytest.raises(LobulaError, match="No space left"):
        fail_midway()
    assert [file.read_text() for file in path.parent.iterdir()] == ["old"]


def test_the_journal_keeps_lines_and_no_password(workspace):
    with Journal(workspace) as journal:
        logging.getLogger("lobula.drivers.any").warning(
            "No answer from rtsp://me:hunter2@host/key."
        )
        (line,), count = journal.lines_after(0)
        assert journal.lines_after(count) == ([], count)
    assert line.endswith("rtsp://host/***.")
    assert journal.path.read_text() == line + "\n"
