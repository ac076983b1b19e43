import pytest
from PySide6.QtCore import QEvent
from PySide6.QtWidgets import QApplication

from lobula.app.jobs import JOBS
from lobula.app.memory import collecting_by_hand
from lobula.app.window import MainWindow
from tests.widgets.user import User


@pytest.fixture
def open_window(qtbot, station, caplog, monkeypatch):
    # Most tests need no worker, and those that do start their own.
    monkeypatch.setattr(station.tasks, "warm_worker", lambda module: None)
    windows = []

    def open_window(jobs=JOBS):
        windows.append(window := MainWindow(station, jobs))
        window.resize(1366, 740)
        with qtbot.waitActive(window):
            window.show()
        window.start()
        return User(qtbot, window)

    with collecting_by_hand(), station.journal:
        yield open_window
        for window in windows:
            window.quit_now()
            window.deleteLater()
        QApplication.sendPostedEvents(None, QEvent.Type.DeferredDelete)
    assert not [widget for widget in QApplication.topLevelWidgets() if widget.isVisible()]
    assert not [record for record in caplog.get_records("call") if record.levelname == "ERROR"]


@pytest.fixture
def user(open_window):
    user = open_window()
    user.enter("Evolve")
    user.until(lambda: user.station.current.snapshot)
    return user
