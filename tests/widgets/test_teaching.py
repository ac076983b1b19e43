import pytest
from PySide6.QtWidgets import QApplication, QPushButton

from lobula.controllers.progress import unwatched
from lobula.controllers.teaching.store.demonstrations import Trim
from lobula.drivers.device import STOP
from lobula.drivers.registry import open_device
from tests.fake_dino import fake_patches
from tests.support import write_video
from tests.widgets.user import cell


@pytest.fixture
def panel(user):
    user.enter("Teach")
    return user.panel("Teaching")


def drive(user, key, readings):
    focus = QApplication.focusWidget() or user.window
    user.bot.keyPress(focus, key)
    user.until(lambda: user.command != STOP)
    user.wait_readings(readings)
    user.bot.keyRelease(focus, key)


@pytest.mark.slow
def test_one_click_teaches_the_door_and_a_correction_joins_it(user, panel, tmp_path):
    user.click(panel.stack.start)
    user.until(lambda: "of the way" in panel.running.sentence.text() and user.command != STOP)
    user.click_tab(panel.tabs, 2)
    shown = panel.details.of_skill
    user.until(lambda: shown.extractors.marks.any())
    assert set(shown.actions_bars.values) == {"Stop", "Left", "Forward", "Right"}
    drive(user, user.Key.Key_A, 8)
    user.until(lambda: "has joined" in panel.notice.text() and not panel.controller.busy)
    assert [each.path.stem[:7] for each in panel.controller.state.taught.demonstrations] == [
        "correct",
        *["teacher"] * 3,
    ]
    assert panel.controller.state.job.skill is panel.controller.state.taught.skill
    user.click(panel.run)
    user.until(lambda: user.command == STOP)
    user.pick(panel.more, "Save as")
    user.answer_dialog(tmp_path / "door.skill")
    user.until((tmp_path / "door.skill").exists)
    user.until(lambda: "Saved" in panel.notice.text())
    user.pick(panel.more, "Save as")
    user.answer_dialog(panel.controller._folder / "other.skill")
    user.until(lambda: "the workspace keeps" in panel.notice.text())
    assert panel.controller.state.taught.name == "Simulated door"
    assert sum(each.isVisible() for each in shown.weights) == 3
    user.type_in(panel.name.lineEdit(), "Door", enter=True)
    user.until(lambda: panel.status.text() == "Not learned yet")
    assert not any(each.isVisible() for each in shown.weights)
    assert not shown.actions_bars.values
    assert not shown.extractors.marks.any()


def test_record_review_trim_and_delete(user, panel):
    door = user.station.connect("sim://door")
    user.until(lambda: door.snapshot)
    user.click(panel.own)
    tab = panel.demonstrating
    user.until(tab.isVisible)
    user.type_in(panel.name.lineEdit(), "../up", enter=True)
    user.until(lambda: "cannot be called" in panel.notice.text())
    user.type_in(panel.name.lineEdit(), "Hall")
    tab.record.setFocus()
    user.until(lambda: panel.controller.state.taught.name == "Hall")
    in_view = (
        each for each in user.window.findChildren(QPushButton) if not each.visibleRegion().isEmpty()
    )
    assert [each for each in in_view if each.text() == "Record"] == [tab.record]
    user.click(tab.record)
    user.until(lambda: panel.controller.state.is_recording)
    drive(user, user.Key.Key_W, 10)
    user.click(tab.record)
    user.click_row(tab.table, 0)
    user.until(
        lambda: (
            tab.clip.connection
            and tab.clip.connection.player
            and tab.clip.connection.player.position_s > 0.2
        )
    )
    user.click(tab.start_here)
    user.until(lambda: "–" in cell(tab.table, 0, 1))
    path = panel.controller.state.taught.demonstrations[0].path
    assert (path.parent.name, Trim.of(path).start_s > 0) == ("Hall", True)
    user.click(tab.delete)
    user.until(lambda: not panel.controller.state.taught.demonstrations)
    (moved,) = path.parent.glob("deleted/*.mcap")
    assert Trim.of(moved).start_s > 0


def test_cancel_ends_the_recording_whatever_waits_behind_it(user, panel):
    user.station.connect("sim://stripes").wait_open()
    user.click(panel.own)
    user.click(panel.demonstrating.record)
    user.until(lambda: panel.controller.state.is_recording)
    user.wait_readings()
    user.pick(panel.demonstrating.add, "One by the scripted teacher")
    panel.refresh()
    user.click(user.window.task_bar.cancel)
    user.until(lambda: not panel.controller.busy)
    assert [each.path.stem[:5] for each in panel.controller.state.taught.demonstrations] == [
        "drive",
        "teach",
    ]


@pytest.mark.slow
def test_a_video_becomes_a_route_and_the_panel_says_where_it_is(user, panel, tmp_path, monkeypatch):
    monkeypatch.setattr("lobula.controllers.teaching.store.library._dino", lambda *_: fake_patches)
    monkeypatch.setattr(  # a worker would not know the stand-in
        user.station.tasks, "in_worker", lambda _, work, *given: work(*given, unwatched)
    )
    walk = list(open_device("sim://route?length=10&seed=1").walk())
    video = write_video(tmp_path / "To the shed.mp4", walk, rate_hz=10)
    user.pick(panel.first_walk, "A video")
    user.answer_dialog(video)
    user.until(lambda: panel.running.taught.image is not None)
    assert panel.name.currentText().startswith("To the shed")
    user.station.connect(str(video)).wait_open()
    user.click(panel.run)
    user.until(lambda: "of the way" in panel.running.sentence.text())
    user.click(panel.run)
    user.station.connect("sim://door").wait_open()
    user.click(panel.run)
    user.until(lambda: "back onto the route" in panel.notice.text())
    assert "does not see the route" in panel.running.sentence.text()
    assert user.command == STOP
