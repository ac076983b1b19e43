import pytest

from lobula.controllers.teaching.store.demonstrations import Trim
from lobula.drivers.device import STOP
from tests.widgets.user import cell


@pytest.fixture
def panel(user):
    user.click_action(user.window.layout_actions["Teach"])
    return user.panel("Teaching")


def drive(user, key, readings):
    pad = user.panel("Connection").driving.pad
    user.click(pad)
    user.bot.keyPress(pad, key)
    user.wait_readings(readings)
    user.bot.keyRelease(pad, key)


@pytest.mark.slow
def test_one_click_teaches_the_door_and_a_correction_joins_it(user, panel, tmp_path):
    user.click(panel.stack.start)
    user.until(lambda: panel.running.extractors.marks.any() and user.command != STOP)
    assert set(panel.running.actions_bars.values) == {"Stop", "Left", "Forward", "Right"}
    drive(user, user.Key.Key_A, 8)
    user.until(lambda: "has joined" in panel.notice.text() and not panel.controller.busy)
    assert [each.path.stem[:7] for each in panel.controller.state.taught.demonstrations] == [
        "correct",
        *["teacher"] * 3,
    ]
    assert panel.controller.state.job.selector.skill is panel.controller.state.taught.skill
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
    shown = panel.running
    assert all(each.text() for each in shown.weights.values())
    user.type_in(panel.name.lineEdit(), "Door", enter=True)
    user.until(lambda: panel.status.text() == "Not learned yet")
    assert not any(each.text() for each in shown.weights.values())
    assert not shown.actions_bars.values
    assert not shown.extractors.marks.any()


def test_record_review_trim_and_delete(user, panel):
    user.station.connect("sim://door").wait_open()
    user.click(panel.own)
    tab = panel.demonstrating
    user.until(tab.isVisible)
    user.type_in(panel.name.lineEdit(), "../up", enter=True)
    user.until(lambda: "cannot be called" in panel.notice.text())
    user.type_in(panel.name.lineEdit(), "Hall")
    tab.record.setFocus()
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
    user.click(panel.task_bar.cancel)
    user.until(lambda: not panel.controller.busy)
    assert [each.path.stem[:5] for each in panel.controller.state.taught.demonstrations] == [
        "drive",
        "teach",
    ]
