from PySide6.QtCore import Qt

from lobula.drivers import discovery
from lobula.drivers.address import Address, Login


def log_in(user, panel, password):
    user.until(panel.login.isVisible)
    user.type_in(panel.login.name, "admin")
    user.type_in(panel.login.password, password, enter=True)
    assert not panel.login.password.text()
    user.until(lambda: user.station.current.snapshot or user.station.current.error)


def test_find_log_in_zoom_go_to_a_preset_and_choose_a_stream(user, onvif, monkeypatch, caplog):
    camera, searches = onvif("password"), []
    found = discovery.Found("onvif", "Gate & yard", f"127.0.0.1:{camera.port}", "onvif")
    monkeypatch.setattr(discovery, "onvif_cameras", lambda: searches.append(1) or [found])
    panel = user.panel("Connection")
    assert not searches
    assert not panel.login.isVisible()
    user.pick(panel.find_button, "Search for network cameras")
    user.until(lambda: "1 found" in panel.notice.text())
    user.pick(panel.find_button, "Gate && yard")
    log_in(user, panel, "hunter2")
    user.until(lambda: "refuses that name and password" in panel.notice.text())
    log_in(user, panel, "lobula")
    user.until(lambda: panel.address.text().endswith("/***1") and not panel.login.isVisible())
    assert "hunter2" not in caplog.text

    controls = panel.driving.camera
    user.until(controls.zoom_in.isEnabled)
    user.bot.mousePress(controls.zoom_in, Qt.MouseButton.LeftButton)
    user.until(lambda: camera.dome.position[2] > 0)
    user.bot.mouseRelease(controls.zoom_in, Qt.MouseButton.LeftButton)
    user.until(lambda: not camera.dome.is_moving)

    camera.dome.go_to = lambda goal: camera.dome.move((-0.01, 0, 0), 1000)
    user.pick(controls.presets, "Left")
    user.until(lambda: camera.dome.is_moving)
    user.bot.keyClick(controls.zoom_in, user.Key.Key_Escape)
    assert user.station.stop.latched
    user.until(lambda: not camera.dome.is_moving)

    user.choose(controls.stream, "Stream 2: Small, 160 × 120")
    user.until(lambda: (seen := user.station.current.snapshot) and len(seen.reading.image) == 120)


def test_a_new_password_replaces_the_stored_one(user, onvif):
    camera, book = onvif("digest", "fixed"), user.station.book
    saved = book.keep(Address.parse(camera.address_as()))
    camera.passwords.user = Login("admin", "changed")
    user.connect(saved)
    log_in(user, user.panel("Connection"), "changed")
    user.until(lambda: book.whole(Address.parse(str(saved))).login == camera.passwords.user)
