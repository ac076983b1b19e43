"""The start page, the menus, and coming back to where the user left off."""

import re
from contextlib import closing

import pytest
from PySide6.QtCore import QPoint, Qt, QUrl
from PySide6.QtWidgets import QAbstractButton, QApplication

from lobula.app.jobs import JOBS
from lobula.app.manual import anchor_of
from lobula.controllers.controller import OpenWork
from lobula.controllers.pretrained.catalogue import DINO
from lobula.controllers.station import Event
from lobula.controllers.workspace import ENVIRONMENT_VARIABLE, Workspace
from lobula.drivers.device import Actuator
from lobula.drivers.emulators.catalogue import emulate
from lobula.drivers.errors import LobulaError
from lobula.resources import MANUAL
from lobula.widgets.views.theme import paper, use_theme
from tests.photos import photo_folder
from tests.support import ROOT


@pytest.fixture
def newcomer(open_window):
    return open_window()


def open_menu(user, menu):
    bar = user.window.menus
    user.click(bar, bar.actionGeometry(menu.menuAction()).center())
    user.until(menu.isVisible)


def choose(user, menu, text):
    open_menu(user, menu)
    (action,) = (each for each in menu.actions() if text in each.text())
    user.click(menu, menu.actionGeometry(action).center())


def test_it_opens_on_the_start_page_with_no_device_and_try_it_connects_one(newcomer):
    cards = newcomer.panel("Start").cards
    assert list(cards) == ["Drive", "Evolve", "Label", "Watch", "Track", "Teach"]
    assert all(job.picture.is_file() and (MANUAL / job.manual_page).is_file() for job in JOBS)
    assert (newcomer.window.layouts.current, newcomer.station.connections) == ("Start", ())
    newcomer.click(cards["Drive"].try_it)
    newcomer.until(lambda: newcomer.panel("Video").view.image is not None)
    assert newcomer.window.layout_actions["Drive"].isChecked()


def test_it_comes_back_to_the_photo_that_was_open_and_lists_it(newcomer, open_window, tmp_path):
    folder = photo_folder(tmp_path / "Lane, R&D", 3)
    choose(newcomer, newcomer.window.menus.file, "Label a folder")
    newcomer.answer_dialog(folder)
    newcomer.until(lambda: newcomer.window.recent.by_task["Label"])
    newcomer.click(newcomer.panel("Walkway").labelling.canvas, QPoint(1, 1))
    newcomer.bot.keyClick(QApplication.focusWidget(), Qt.Key.Key_D)
    newcomer.until(lambda: newcomer.window.recent.by_task["Label"][0].place == "1.png")
    newcomer.window.quit_now()

    again = open_window()
    assert again.window.layouts.current == "Label"
    again.until(lambda: "1.png, 2 of 3" in again.panel("Walkway").labelling.caption.text())
    again.enter("Start")
    recent = again.panel("Start").cards["Label"].recent[0]
    again.until(lambda: recent.text() == "Lane, R&&D")
    again.click(recent)
    assert again.window.layouts.current == "Label"


def test_it_comes_back_to_the_run_that_was_shown(user, open_window):
    for _ in range(2):
        user.evolve_to_the_end(generations=1)
    user.click_row(user.panel("Evolution").runs.table, 1)
    user.until(lambda: user.window.recent.by_task["Evolve"][0].key == "1")
    user.window.quit_now()
    again = open_window()
    again.until(lambda: (run := again.evolution.state.view.shown) and run.id == 1)


def test_a_real_robot_is_listed_but_not_opened_unasked(newcomer, open_window):
    with closing(emulate("lobula")) as emulator:
        newcomer.enter("Drive")
        robot = newcomer.connect(emulator.address)
        newcomer.until(lambda: newcomer.window.recent.by_task["Drive"])
        newcomer.window.quit_now()
        robot.close()
        again = open_window()
        again.until(lambda: again.window.navigation.controller)
        assert (again.window.layouts.current, again.station.connections) == ("Drive", ())


@pytest.mark.parametrize("is_real", [False, True])
def test_esc_closes_a_menu_and_stops_only_a_real_motor(newcomer, is_real):
    with closing(emulate("lobula")) as emulator:
        robot = newcomer.station.connect(emulator.address if is_real else "sim://khepera")
        newcomer.until(lambda: robot.snapshot)
        robot.arbiter.claim("A job", {Actuator.DRIVE})
        open_menu(newcomer, menu := newcomer.window.menus.view)
        newcomer.bot.keyClick(menu, Qt.Key.Key_Escape)
        assert (newcomer.station.stop.latched, menu.isVisible()) == (is_real, is_real)
        menu.close()
        newcomer.window.menus.clearFocus()
        newcomer.bot.keyClick(newcomer.window, Qt.Key.Key_Escape)
        assert newcomer.station.stop.latched
        robot.close()


@pytest.mark.parametrize("task", ["Evolve", "Label", "Watch", "Track", "Teach"])
def test_no_message_moves_a_control(newcomer, task):
    def places():
        QApplication.processEvents()
        controls = [each for each in window.findChildren(QAbstractButton) if each.isVisible()]
        return {each: each.mapTo(window, QPoint()) for each in controls}

    window = newcomer.window
    newcomer.enter(task)
    panel = newcomer.panel(window.layouts.layout.main_title)
    newcomer.bot.wait(150)
    before = places()
    newcomer.station.events.put(Event("Something happened. " * 20))
    window.navigation.controller.tell("It did not work. " * 30, is_error=True)
    newcomer.until(lambda: window.banner.dismiss.isVisible() and panel.notice.isVisible())
    with_one = places()
    newcomer.station.stop.press()
    newcomer.until(window.banner.release.isVisible)
    assert before.items() <= with_one.items() <= places().items()


def test_a_message_goes_when_it_is_no_longer_true(newcomer, bench):
    rig, banner = bench("lobula"), newcomer.window.banner
    robot = newcomer.station.connect(rig.address)
    newcomer.until(lambda: robot.snapshot)
    rig.unplug()
    newcomer.until(lambda: "Lost" in banner.notice.text())
    newcomer.station.disconnect(robot)
    newcomer.until(banner.notice.isHidden)

    newcomer.enter("Label")
    newcomer.click((panel := newcomer.panel("Walkway")).files.capture)
    newcomer.until(lambda: "Connect a device" in panel.notice.text())
    newcomer.station.connect("sim://park")
    newcomer.until(panel.notice.isHidden)


def test_f1_opens_the_tasks_page_and_its_links_lead_to_their_headings(newcomer):
    newcomer.enter("Drive")
    newcomer.bot.keyClick(newcomer.window, Qt.Key.Key_F1)
    manual = newcomer.window.menus.manual
    assert manual.pages.source().fileName() == "devices.md"
    manual.pages.anchorClicked.emit(QUrl("safety.md#what-stops-a-robot"))
    assert manual.pages.cursorForPosition(QPoint(30, 6)).block().text() == "What stops a robot"
    newcomer.type_in(manual.search, "emergency stop", enter=True)
    assert manual.pages.textCursor().selectedText().lower() == "emergency stop"
    newcomer.type_in(manual.search, "zeppelin", enter=True)
    assert manual.verdict.text() == "Not on this page"
    newcomer.click(manual.back)
    assert (manual.pages.source().fileName(), manual.verdict.text()) == ("devices.md", "")
    manual.pages.anchorClicked.emit(QUrl("#secrets"))
    newcomer.click(manual.back)
    assert manual.pages.source().fileName() == "devices.md"
    assert all(each.layout().lineCount() for each in manual.pages._blocks() if each.text())
    manual.pages.anchorClicked.emit(QUrl("examples/room.toml"))
    assert "\nversion = 1\n" in manual.pages.toPlainText()
    manual.close()


def test_going_back_to_a_watched_robot_does_not_move_it(newcomer):
    newcomer.window.recent.note("Watch", OpenWork("Rover", "sim://room"))
    newcomer.click(newcomer.panel("Start").cards["Watch"].recent[0])
    watching = newcomer.controller("Alarms")
    newcomer.until(lambda: watching.session and watching.session.pipeline)
    assert not watching.session.patrols


@pytest.mark.parametrize(("task", "key"), [("Label", "gone"), ("Evolve", "7"), ("Teach", "gone")])
def test_recent_work_that_has_gone_is_named(newcomer, task, key):
    newcomer.window.recent.note(task, OpenWork("My work", key))
    newcomer.click(newcomer.panel("Start").cards[task].recent[0])
    notice = newcomer.panel(newcomer.window.layouts.layout.main_title).notice
    newcomer.until(lambda: notice.text().startswith("My work is no longer there"))


def test_a_watched_camera_is_in_view_again_after_a_restart(newcomer, open_window):
    newcomer.click(newcomer.panel("Start").cards["Watch"].try_it)
    newcomer.until(lambda: newcomer.controller("Alarms").state.settings.watched)
    newcomer.window.quit_now()
    newcomer.controller("Alarms").sessions[0].wait()
    again = open_window()
    again.until(lambda: again.panel("Surveillance").run.text() == "Stop")
    assert again.panel("Surveillance").live.isVisible()


def test_a_robot_that_got_no_stop_comes_before_any_alarm(newcomer):
    for event in (Event("Switch it off.", is_urgent=True), Event("Intruder.", "Alarms")):
        newcomer.station.events.put(event)
    newcomer.until(lambda: newcomer.window.banner.notice.text() == "Switch it off. (1 more)")


def test_every_link_of_the_manual_has_its_target_and_every_page_is_listed():
    pages = {
        path: path.read_text("utf-8") for path in (ROOT / "README.md", *ROOT.glob("docs/*.md"))
    }
    for path, text in pages.items():
        for file, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", text):
            target = path.parent / file if file else path
            headings = re.findall(r"^#+ (.*)", pages.get(target, ""), re.MULTILINE)
            assert target.exists(), (path, file)
            assert not anchor or anchor in map(anchor_of, headings), (path, file, anchor)
            assert ".." not in file, "it would not be installed with the manual"
    contents = pages[ROOT / "docs" / "index.md"] + "(README.md)(index.md)"
    assert [path.name for path in pages if f"({path.name})" not in contents] == []


def test_settings_keep_the_theme_and_the_workspace(newcomer, open_window, tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_CONFIG_HOME", str(tmp_path / "config"))
    choose(newcomer, newcomer.window.menus.file, "Settings")
    settings = newcomer.window.menus.settings
    newcomer.click(settings.fetch[DINO])
    newcomer.until(lambda: "cannot be downloaded" in settings.notice.text())
    photo_folder(other := tmp_path / "other", 1).chmod(0o755)
    newcomer.click(settings.choose)
    newcomer.answer_dialog(other)
    newcomer.until(lambda: "The next start will use" in settings.notice.text())
    monkeypatch.delenv(ENVIRONMENT_VARIABLE)
    assert (Workspace.find().folder, other.stat().st_mode & 0o777) == (other / "Lobula", 0o755)
    other.rename(tmp_path / "unplugged")
    with pytest.raises(LobulaError, match="is not there"):
        Workspace.find()
    try:
        newcomer.choose(settings.theme, "Dark")
        settings.close()
        newcomer.window.quit_now()
        use_theme("")
        assert paper().lightnessF() > 0.5
        open_window()
        assert paper().lightnessF() < 0.5
    finally:
        use_theme("")
