"""Learn a scene, and watch it."""

from PySide6.QtWidgets import QTabBar, QTabWidget

from lobula.controllers.controller import Notice
from lobula.controllers.surveillance.controller import SurveillanceController
from lobula.controllers.surveillance.job.session import CameraSession
from lobula.widgets.dock import Panel
from lobula.widgets.surveillance.live import LiveTab, state_of
from lobula.widgets.surveillance.settings import SettingsTab
from lobula.widgets.views.controls import NoticeLabel, button, column, relabel, tipped
from lobula.widgets.views.empty import OrEmpty


class SurveillancePanel(Panel):
    """Starts and stops watches, and holds the Live and Settings tabs."""

    def __init__(self, controller: SurveillanceController) -> None:
        super().__init__()
        self._station, self.controller = controller.station, controller
        self._listed: list[CameraSession] = []
        self.live, self.settings = LiveTab(controller), SettingsTab(controller)
        self.stack = OrEmpty(
            self.live,
            "Learns what a camera sees, and what its own turning does to the picture. Then it "
            "raises an alarm when anything else changes.",
            "Watch the simulated room",
            controller.watch,
        )
        self.run = button(
            "Watch", "play", "Start or stop, on the current device", self._run_or_stop
        )
        self.cameras = tipped(QTabBar(expanding=False, drawBase=False), "The cameras being watched")
        self.cameras.tabBarClicked.connect(self._choose)
        self.tabs = QTabWidget()
        self.tabs.addTab(self.stack, "Live")
        self.tabs.addTab(self.settings, "Settings")
        self.tabs.setCornerWidget(self.run)
        self.notice = NoticeLabel()
        self.setLayout(layout := column(self.cameras, self.tabs, self.notice))
        layout.setStretch(1, 1)

    def refresh(self) -> None:
        controller, current, session = (
            self.controller,
            self._station.current,
            self.controller.session,
        )
        running = bool(session and session.running)
        name = current.name[:30].replace("&", "&&") if current else ""
        relabel(self.run, *(("Stop", "stop") if running else (f"Watch {name}", "play")))
        self.run.setEnabled(current is not None)
        self.stack.show_content(running, "Starting…" if controller.busy else "")
        self.notice.display(self._fault(session) or controller.state.notice)
        self._list_cameras(session)
        if self.tabs.currentWidget() is self.settings:
            self.settings.refresh()
        elif session and running:
            self.live.refresh(session)

    def _list_cameras(self, current: CameraSession | None) -> None:
        self._listed = listed = [session for session in self.controller.sessions if session.running]
        while self.cameras.count() < len(listed):
            self.cameras.addTab("")
        while self.cameras.count() > len(listed):
            self.cameras.removeTab(0)
        for place, session in enumerate(listed):
            text = f"{session.connection.name}: {state_of(session).lower()}".replace("&", "&&")
            if text != self.cameras.tabText(place):
                self.cameras.setTabText(place, text)
            if session is current:
                self.cameras.setCurrentIndex(place)
        self.cameras.setVisible(any(session is not current for session in listed))

    def _choose(self, place: int) -> None:
        if place >= 0:
            self._station.current = self._listed[place].connection

    @staticmethod
    def _fault(session: CameraSession | None) -> Notice | None:
        if session is None:
            return None
        halt = session.halted_because
        faults = [
            session.error or (session.connection.error if session.running else ""),
            halt and f"The patrol has stopped. {halt}",
            *(session.pipeline.faults if session.pipeline else ()),
        ]
        return Notice(text, is_error=True) if (text := " ".join(filter(None, faults))) else None

    def _run_or_stop(self) -> None:
        if (session := self.controller.session) and session.running:
            self.controller.stop(session)
        elif self._station.current:
            self.controller.watch(self._station.current)
