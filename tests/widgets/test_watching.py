import contextlib
import time
from datetime import date

import keyring.backends.fail
import pytest
from PySide6.QtCore import QPoint

from lobula.app.main import run
from lobula.controllers.station import Station
from lobula.controllers.surveillance.job.options import WatchOptions
from lobula.controllers.surveillance.method.zones import Zone
from lobula.controllers.surveillance.service import watching
from lobula.controllers.surveillance.store.alarm_store import AlarmStore
from lobula.controllers.surveillance.store.alarm_table import AlarmTable
from lobula.controllers.surveillance.store.alarms import Alarm, AlarmKind
from lobula.controllers.surveillance.store.timeline import Span, TimelineTable
from lobula.drivers.device import STOP
from lobula.drivers.registry import open_device
from tests.alarms import stored_alarms, visit_video
from tests.rigs import MjpegServer, answering
from tests.support import eventually
from tests.widgets.user import cell

FIXED = "sim://room?mount=fixed"


@pytest.fixture(autouse=True)
def alerts(monkeypatch, offline):
    raised = []
    monkeypatch.setattr("lobula.app.alerts.Alerts.raise_for", lambda _, *said: raised.append(said))
    monkeypatch.setattr("lobula.controllers.surveillance.job.learning.LEARN_FRAMES", 25)
    return raised


def tile(panel):
    return panel.live.content.grid.tiles[panel.live.content.camera.address]


def draw_zone(user, panel, name, effect):
    """Over the middle of the picture."""
    user.click(panel.live.content.show_setup)
    user.until((setup := panel.live.content.setup).isVisible)
    user.type_in(setup.zone_name, name)
    user.choose(setup.zone_effect, effect)
    user.click(setup.draw)
    middle = tile(panel).frame.center().toPoint()
    for corner in ((-60, -60), (60, -60), (0, 90), (-60, -60)):
        user.click(tile(panel), middle + QPoint(*corner))
    user.until(lambda: name in tile(panel).live.zones)


def watch(user, address):
    user.station.connect(address)
    user.enter("Watch")
    panel = user.panel("Surveillance")
    user.click(panel.run)
    user.until(lambda: panel.live.content.state.text() == "Armed")
    user.until(lambda: tile(panel).live)
    return panel


def test_an_intruder_reaches_another_layout_and_is_dealt_with(user, alerts, workspace, tmp_path):
    panel = watch(user, FIXED)
    user.click(panel.live.content.cues.buttons["Standing intruder"])
    user.until(lambda: tile(panel).live.intruders)
    user.enter("Drive")
    user.until(lambda: "Intruder" in user.window.banner.notice.text())
    assert alerts == [("Intruder: Simulated room (fixed).", True)]
    user.click(user.window.banner.look)
    assert user.window.layouts.current == "Watch"

    alarms = user.panel("Alarms")
    user.click_row(alarms.table, 0)
    user.until(lambda: alarms.clip.picture.image is not None)
    user.station.events.put(user.controller("Alarms")._event_for(alarms.chosen, False))
    user.until(user.window.banner.look.isVisible)
    user.click(alarms.acknowledge)
    user.until(user.window.banner.look.isHidden)
    user.click_box(alarms.keep)
    user.click(panel.live.content.accept)
    user.until(
        lambda: (
            panel.live.content.state.text() == "Armed" and cell(alarms.table, 0, 3)[:4] == "Kept"
        )
    )
    user.pick(alarms.more, "Export as")
    user.answer_dialog(tmp_path / "alarms.csv")
    user.until(lambda: "Alarms saved in" in alarms.notice.text())
    assert (tmp_path / "alarms.csv").exists()
    assert [(each.acknowledged, each.kept) for each in stored_alarms(workspace)] == [(True, True)]


def test_an_alarm_hands_its_box_to_the_gimbal(user):
    device = user.station.connect("sim://room?mount=pan-tilt")
    device.wait_open()
    user.controller("Alarms")._start(device, str(device.address))
    user.enter("Watch")
    live, alarms = user.panel("Surveillance").live.content, user.panel("Alarms")
    user.until(lambda: live.state.text() == "Armed")
    user.click(live.cues.buttons["Dark intruder"])
    user.click_row(alarms.table, 0)
    user.click(alarms.track)
    assert user.window.layouts.current == "Track"
    user.until(lambda: user.panel("Gimbal").picture.boxes and user.command.pan)
    assert user.controller("Alarms").session.running


def test_a_zone_is_drawn_and_a_restart_is_armed_with_it(open_window):
    user = open_window()
    panel = watch(user, FIXED)
    draw_zone(user, panel, "Curtain", "Ignore here")
    user.bot.keyClick(panel.live.content.setup.sensitivity, user.Key.Key_Right)
    user.window.quit_now()
    user.controller("Alarms").sessions[0].wait()

    user = open_window()
    user.until(
        lambda: (
            user.controller("Alarms").sessions and user.controller("Alarms").sessions[0].pipeline
        )
    )
    pipeline = user.controller("Alarms").sessions[0].pipeline
    user.until(lambda: pipeline.frames)
    assert (pipeline.is_armed, pipeline.sensitivity) == (True, 6)
    assert (pipeline.detector.zones.in_picture()[[60, 5], 80] == (Zone.IGNORE, Zone.NONE)).all()


def test_a_camera_with_a_password_is_watched_again_after_a_restart(open_window):
    keyring.set_keyring(keyring.backends.fail.Keyring())
    room = open_device(FIXED)
    with MjpegServer(picture=lambda _: room.read().image) as camera:
        user = open_window()
        watch(user, camera.address.replace("//", "//me:secret@"))
        user.window.quit_now()
        user.controller("Alarms").sessions[0].wait()

        user = open_window()
        surveillance = user.controller("Alarms")
        user.until(
            lambda: any(
                session.pipeline and session.pipeline.is_armed for session in surveillance.sessions
            )
        )
        user.window.quit_now()


def test_quitting_asks_first_while_a_camera_is_watched_or_work_is_under_way(user):
    watch(user, FIXED)
    task = user.station.tasks.start("Training", lambda task: task.cancelled.wait())
    assert not user.window.close()
    assert "Training has not finished" in user.window.quit_question.text()
    assert "no longer be watched" in user.window.quit_question.text()
    user.click(user.window.quit_question.stay)
    assert (task.active, user.controller("Alarms").session.running) == (True, True)
    user.window.close()
    user.click(user.window.quit_question.leave)
    assert not user.window.isVisible()


def test_a_watch_that_a_disconnection_ends_says_so_until_it_goes_on(user):
    watch(user, FIXED)
    user.station.disconnect(user.station.current)
    user.until(lambda: "no longer watched" in user.window.banner.notice.text())
    watch(user, FIXED)
    user.until(lambda: "no longer watched" not in user.window.banner.notice.text())


def test_a_refused_password_is_not_saved(user, passwords):
    with answering(lambda _: (401, {}, b"")) as place:
        camera = user.station.connect(f"http://me:wrong@{place}/snap")
        user.until(lambda: camera.refused)
        (surveillance := user.controller("Alarms")).watch(camera)
        user.until(lambda: surveillance.sessions and not surveillance.busy)
    assert (surveillance.state.settings.watched, passwords) == ([], {})


def test_limits_that_are_typed_outlast_a_change_of_another_setting(user):
    panel = user.panel("Surveillance")
    user.click_tab(panel.tabs, 1)
    user.until(lambda: panel.settings.days.value() == 30)
    user.bot.keyClick(panel.settings.days, user.Key.Key_Up)
    user.click(panel.settings.sound, QPoint(8, 8))
    user.until(lambda: not user.controller("Alarms").state.settings.sound)
    panel.settings.refresh()
    assert (panel.settings.days.value(), panel.settings.apply.isEnabled()) == (31, True)


def test_a_camera_that_is_down_does_not_show_the_picture_of_another(user):
    panel = watch(user, FIXED)
    with MjpegServer() as gone:
        pass
    user.station.current = user.station.keep_open(gone.address)
    user.until(lambda: panel.run.text().startswith("Watch"))
    user.click(panel.run)
    user.until(lambda: "cannot be opened" in panel.notice.text() and panel.live.content.isVisible())
    assert [each.image is None for each in panel.live.content.grid.tiles.values()] == [False, True]


def test_the_emergency_stop_ends_the_patrol_but_not_the_watch(user):
    user.enter("Watch")
    user.click((panel := user.panel("Surveillance")).stack.start)
    user.click(panel.live.content.show_workings)
    user.until(lambda: panel.live.content.workings.progress.values and user.command != STOP)
    user.bot.keyClick(panel, user.Key.Key_Escape)
    user.click(user.window.banner.release)
    user.until(lambda: not panel.live.content.patrol.isChecked())
    pipeline = panel.controller.session.pipeline
    frames = pipeline.frames
    user.until(lambda: pipeline.frames > frames + 3)
    assert user.command == STOP
    user.click_box(panel.live.content.patrol)
    user.until(lambda: user.command != STOP)


def test_another_programs_alarms_appear_and_are_filtered(user, workspace, alerts):
    alarms = user.panel("Alarms")
    user.controller("Alarms")._store.flush()
    with workspace.database() as database:
        database.execute("BEGIN")
        for number in range(250):
            kind = AlarmKind.LOST if number == 7 else AlarmKind.INTRUDER
            AlarmTable(workspace, database).save(Alarm(str(number), "", "Yard", kind, time.time()))
        database.execute("COMMIT")
    user.until(lambda: alarms.count.text() == "1–200 of 250" and alerts)
    user.click(alarms.older)
    user.until(lambda: alarms.count.text() == "201–250 of 250")
    user.choose(alarms.filters.kind, "Stream lost")
    user.until(lambda: alarms.count.text() == "1 listed")
    user.pick(alarms.more, "Acknowledge all")
    user.until(lambda: not cell(alarms.table, 0, 3))
    assert sum(each.acknowledged for each in stored_alarms(workspace, page=1)) == 1


def test_a_brokers_password_goes_to_the_keyring(user, passwords, workspace):
    panel = user.panel("Surveillance")
    user.click_tab(panel.tabs, 1)
    user.type_in(field := panel.settings.notifiers["mqtt"], "broker", enter=True)
    user.until(lambda: "should look like" in panel.notice.text())
    user.type_in(field, "mqtt://me:secret@127.0.0.1:1", enter=True)
    user.until(lambda: field.text() == "mqtt://127.0.0.1:1/***1")
    user.controller("Alarms")._store.flush()
    assert "secret" in str(passwords)
    assert not [
        path for path in workspace.folder.glob("lobula.*") if b":secret" in path.read_bytes()
    ]


@pytest.fixture
def held_room(workspace):
    """A saved camera, and its watch in a station that shares only the workspace with the window."""
    assert run(["cameras", "add", FIXED, "--name", "Yard"]) == 0
    with Station(workspace) as other, contextlib.closing(AlarmStore(workspace, print)) as store:
        session = watching.start_watch(other, store, other.connect(FIXED), WatchOptions())
        eventually(lambda: session.pipeline and session.pipeline.frames)
        yield session
        watching.end_watches([session])


def test_a_camera_that_another_program_holds_is_seen_and_set_up(held_room, open_window, workspace):
    user = open_window()
    user.enter("Watch")
    live = (panel := user.panel("Surveillance")).live.content
    user.until(lambda: live.state.text() == "Armed" and tile(panel).live)
    assert not panel.controller.sessions
    draw_zone(user, panel, "Gate", "Only name it")
    user.click_box(live.setup.armed)
    user.until(lambda: not held_room.pipeline._store.settings.of(FIXED).armed)
    held_room.connection.cues.append("Standing intruder")
    user.until(lambda: live.state.text().endswith("(disarmed)"))
    (alarm,) = stored_alarms(workspace)
    assert (alarm.zones, alarm.told) == (("Gate",), False)
    user.click_box(live.setup.armed)
    user.until(lambda: "in Gate: Yard." in user.window.banner.notice.text())
    user.click(live.accept)
    user.until(lambda: live.state.text() == "Armed")
    user.click(live.relearn)
    user.until(lambda: not held_room.pipeline.is_armed)
    user.click(live.remove)
    user.until(lambda: panel.stack.start.isVisible() and not held_room.running)


def test_a_camera_with_motors_can_be_set_to_follow_intruders(user):
    user.enter("Watch")
    live = (panel := user.panel("Surveillance")).live.content
    user.click(panel.stack.start)
    user.until(lambda: live.follow.isVisible() and live.follow.isEnabled())
    user.click_box(live.follow)
    (session,) = panel.controller.sessions
    user.until(lambda: session.pipeline and session.pipeline.following.is_ready)
    user.click_box(live.patrol)
    user.until(lambda: live.follow.isChecked() and not live.follow.isEnabled())


def test_a_night_is_reviewed_from_the_timeline_and_the_keyboard(user, workspace, tmp_path):
    assert run(["watch", str(visit_video(tmp_path)), "--learn-frames", "50"]) == 0
    (filmed,), now_s = stored_alarms(workspace), time.time()
    with workspace.database() as database:
        TimelineTable(database).note_watched("yard", "Yard", Span(now_s - 9000, now_s - 3000))
        for key, ago_s, more in (
            ("old", 2 * 86400, {}),
            ("fox", 8000, {"label": "animal", "zones": ("Lawn",)}),
            ("van", 4000, {"label": "vehicle"}),
        ):
            alarm = Alarm(key, "yard", "Yard", AlarmKind.INTRUDER, now_s - ago_s, **more)
            AlarmTable(workspace, database).save(alarm)
    user.enter("Watch")
    view, alarms = user.panel("Surveillance").timeline, user.panel("Alarms")
    for choice, text, count in (
        (alarms.filters.label, "Vehicle or unnamed", 3),
        (alarms.filters.label, "Vehicle only", 1),
        (alarms.filters.zone, "Lawn", 1),
        (alarms.filters.day, f"{date.fromtimestamp(now_s - 2 * 86400):%a %d %b %y}", 1),
    ):
        user.choose(choice, text)
        user.until(lambda count=count: alarms.count.text() == f"{count} listed")
        user.choose(choice, choice.itemText(0))
        user.until(lambda: alarms.count.text() == "4 listed")

    yard = view.timeline.lanes[0]
    assert view.timeline.gaps(yard)[0].to_s == now_s - 9000
    user.click(view, view.area_of(0, Span(now_s - 4000, now_s - 3999)).center().toPoint())
    user.until(lambda: alarms.table.selected == 0)
    alarms.table.setFocus()
    user.until(alarms.table.hasFocus)
    for key, row in (("A", 1), ("K", 1), ("F", 2), ("Down", 3)):
        user.bot.keyClick(alarms.table, getattr(user.Key, f"Key_{key}"))
        user.until(lambda row=row: alarms.table.selected == row)
    user.until(lambda: alarms.clip.time_s > 1.5 and cell(alarms.table, 1, 3))
    assert cell(alarms.table, 3, 1).startswith("At 0:00:03")
    user.bot.keyClick(alarms.table, user.Key.Key_P)
    user.bot.keyClick(alarms.table, user.Key.Key_Right)
    user.until(lambda: alarms.clip.time_s >= 3.4 and alarms.clip.connection.player.paused)
    user.bot.keyClick(alarms.table, user.Key.Key_E)
    user.answer_dialog(tmp_path / "clip.mp4")
    user.until(lambda: "Clips saved in" in alarms.notice.text())
    marks = [(each.acknowledged, each.kept, each.is_false) for each in stored_alarms(workspace)]
    assert marks[:3] == [(True, False, False), (True, True, True), (False, False, False)]
    assert alarms.chosen.key == filmed.key
