import gc
import shutil
import threading
from dataclasses import replace

import numpy as np
from PySide6.QtCore import QPoint
from PySide6.QtGui import QColor, QPalette, QShortcut
from PySide6.QtWidgets import QAbstractButton, QApplication, QComboBox, QSlider, QSpinBox

from lobula.app.refresh_timer import BRISK_MS, RESTING_MS
from lobula.app.shortcuts import ShortcutsDialog
from lobula.controllers.evolution.method.vision import photoreceptors
from lobula.widgets.views.plot import Plot
from lobula.widgets.views.table import Table
from lobula.widgets.views.theme import ORANGE, RED
from tests.genomes import forward_genome
from tests.support import ROOT, striped_image, write_video


def shows(widget, colour, as_painted=False):
    """`as_painted` reads the screen. A plain grab would paint the widget anew."""
    if as_painted:
        window = widget.window()
        area = widget.rect().translated(widget.mapTo(window, QPoint()))
        image = window.screen().grabWindow(window.winId(), *area.getRect()).toImage()
    else:
        image = widget.grab().toImage()
    pixels = np.frombuffer(image.constBits(), np.uint32)
    return bool((pixels == colour.rgb()).any())


def test_a_video_shows_its_receptors_and_feeds_a_genome(user, tmp_path):
    user.pick(user.panel("Connection").find_button, "A video")
    user.answer_dialog(write_video(tmp_path / "clip.mp4", [striped_image()] * 3))
    camera = user.panel("Camera")
    user.until(lambda: "clip.mp4, 64 × 48" in camera.caption.text() and len(camera.view.strip) > 2)
    np.testing.assert_allclose(camera.view.strip[0], photoreceptors(striped_image()), atol=8)
    assert shows(camera.view, ORANGE)

    user.evolution.open(forward_genome())
    user.click((genome := user.panel("Genome")).run)
    user.until(lambda: user.activity and user.activity.command.left > 0)
    user.until(
        lambda: "Pilot: left" in camera.caption.text() and "no motors" in genome.notice.text()
    )
    assert not user.station.under_command


def test_the_arena_shows_contacts_and_starts_new_trials(user):
    arena = user.panel("Arena")
    user.until(lambda: arena.view.scene)
    first_room = arena.view.scene.stripes
    assert not shows(arena.view, RED)
    user.click(arena.new_trial)
    user.until(lambda: arena.view.scene.stripes is not first_room)

    trail = np.array([[0.3, 0.2, 0], [0.03, 0.2, 1], [0.03, 0.2, 1]], np.float32)
    # Facing away, so that its field of view does not tint the mark.
    arena.view.scene = replace(arena.view.scene, trail=trail, x_m=0.3, heading_rad=0.0)
    assert shows(arena.view, RED)


def test_an_empty_panel_starts_itself(user):
    user.click(user.panel("Connection").disconnect_button)
    user.click(user.panel("Arena").stack.start)
    user.until(user.panel("Arena").view.isVisible)
    assert user.station.current.name == "Simulated Khepera"


def test_hidden_panels_are_neither_built_nor_refreshed(user):
    camera = user.panel("Camera")
    assert user.window.docks["Genome"].panel is None
    user.panel("Connection")
    frames = len(camera.view.strip)
    user.wait_readings()
    assert len(camera.view.strip) == frames


def test_an_idle_window_rests_until_a_key_or_a_job_wakes_it(user, monkeypatch):
    pulse = user.window.refresh_timer
    monkeypatch.setattr("lobula.app.refresh_timer._LINGER_S", 0)
    user.until(lambda: pulse.interval() == RESTING_MS)
    user.bot.keyClick(user.window, user.Key.Key_Shift)
    assert pulse.interval() == BRISK_MS
    user.until(lambda: pulse.interval() == RESTING_MS)
    user.station.tasks.start("Waiting", lambda task: task.cancelled.wait())
    user.until(lambda: pulse.interval() == BRISK_MS)


def test_layouts_survive_a_restart_and_can_be_reset(user, open_window):
    user.enter("Drive")
    user.window.docks["Log"].close()
    user.window.close()
    again = open_window()
    docks = again.window.docks
    assert again.window.layout_actions["Drive"].isChecked()
    assert [docks[name].isVisible() for name in ("Arena", "Log", "Evolution")] == [
        True,
        False,
        False,
    ]
    again.window.menus.reset_layout.trigger()
    assert docks["Log"].isVisible()


def test_every_layout_fits_a_small_screen_and_every_control_has_a_tooltip(user):
    user.evolve_to_the_end()
    for name in user.window.layout_actions:
        user.enter(name)
        for title in [title for title, dock in user.window.docks.items() if dock.isVisible()]:
            panel = user.panel(title)
            controls = [
                each
                for kind in (QAbstractButton, QComboBox, QSpinBox, QSlider)
                for each in panel.findChildren(kind)
            ]
            assert [each for each in controls if each.isVisible() and not each.toolTip()] == []
        needed = user.window.minimumSizeHint()
        assert needed.width() <= 1366
        assert needed.height() <= 700


def test_help_lists_every_shortcut(user):
    user.panel("Walkway")
    user.window.menus.help.actions()[-1].trigger()
    text = (dialog := user.window.findChild(ShortcutsDialog)).text.toPlainText()
    listed = set(text.replace(",", " ").split()) | {"Return", "Left", "Up", "Right", "Ctrl+Shift+Z"}
    listed |= {"Del", *"2345678"} if {"Delete", "1", "to", "9"} <= listed else set()
    keys = {key.toString() for each in user.window.findChildren(QShortcut) for key in each.keys()}  # noqa: SIM118
    assert len(keys) > 10
    assert keys <= listed
    dialog.close()


def test_no_sensor_line_crosses_the_time_when_the_panel_was_hidden(user, monkeypatch):
    monkeypatch.setattr("lobula.widgets.sensors._LONGEST_STEP_S", 0.5)
    user.enter("Drive")
    sensors = user.panel("Sensors")
    user.until(lambda: sensors.curves)
    user.wait_readings()
    user.enter("Track")
    user.wait_readings(8)
    user.enter("Drive")
    user.wait_readings()
    ages_s, levels = sensors.curves["left_speed"].getOriginalDataset()
    (gaps,) = np.nonzero(np.diff(ages_s) < -0.5)
    assert len(gaps)
    assert np.isnan(levels[gaps + 1]).all()


def test_the_legend_shows_the_colour_of_dots_before_there_are_any(qtbot):
    qtbot.addWidget(plot := Plot("x", "y", "A plot"))
    plot.dots("Lost", RED)
    plot.show()
    assert shows(plot, RED)


def test_a_workspace_from_a_newer_lobula_is_named_and_left_alone(open_window, workspace):
    with workspace.database() as database:
        database.execute("PRAGMA user_version = 99")
    before, user = (workspace.folder / "lobula.sqlite").read_bytes(), open_window()
    user.until(lambda: "newer Lobula" in user.panel("Alarms").notice.text())
    user.enter("Evolve")
    user.until(lambda: user.station.current.snapshot)
    assert (workspace.folder / "lobula.sqlite").read_bytes() == before


def test_plots_follow_a_change_of_theme(user):
    user.evolve_to_the_end()
    plot, light, night = (
        user.panel("Evolution").curves.content.fitness,
        QApplication.palette(),
        QColor("#123456"),
    )
    dark = QPalette(light)
    dark.setColor(QPalette.ColorRole.Base, night)
    QApplication.setPalette(dark)
    try:
        user.until(lambda: shows(plot, night))
    finally:
        QApplication.setPalette(light)


def test_icons_are_painted_again_after_a_change_of_theme(user):
    light, pink = QApplication.palette(), QColor("#ff00aa")
    dark = QPalette(light)
    dark.setColor(QPalette.ColorRole.Text, pink)
    user.until(lambda: user.station.current.snapshot)
    QApplication.setPalette(dark)
    try:
        QApplication.sendPostedEvents()  # the repaint comes before the window's own timer
        teach = user.window.toolbar.widgetForAction(user.window.layout_actions["Teach"])
        user.until(lambda: shows(teach, pink, as_painted=True))
    finally:
        QApplication.setPalette(light)


def test_a_table_scrolls_to_a_new_row_that_is_selected(qtbot):
    qtbot.addWidget(table := Table({"Name": ""}, ["Name"]))
    table.set_visible_rows(3)
    table.show()
    table.fill(5, lambda row: [str(row)], 4)
    assert table.viewport().rect().contains(table.visualRect(table.currentIndex()).center())


def test_the_first_releases_layouts_open_without_the_newer_panels(open_window, workspace):
    shutil.unpack_archive(ROOT / "tests" / "workspaces" / "format-1.zip", workspace.folder)
    user = open_window()
    for name in ("Drive", "Evolve"):
        user.enter(name)
        shown = {title for title, dock in user.window.docks.items() if not dock.isHidden()}
        assert shown == set(user.window.layouts.by_name[name].titles)


def test_garbage_is_collected_on_the_gui_thread_alone(user):
    collectors = set()

    def litter(_task):
        for _ in range(5000):
            (cycle := []).append(cycle)

    gc.callbacks.append(lambda *_: collectors.add(threading.current_thread()))
    try:
        user.station.tasks.start("", litter).wait()
        user.until(lambda: collectors)
    finally:
        gc.callbacks.pop()
    assert collectors == {threading.main_thread()}
