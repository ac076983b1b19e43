"""Learn a scene, and watch it."""

from PySide6.QtWidgets import QTabWidget

from lobula.controllers.controller import Notice
from lobula.controllers.surveillance.controller import SurveillanceController
from lobula.controllers.surveillance.job.session import CameraSession
from lobula.widgets.dock import Panel
from lobula.widgets.surveillance.grid import ShownCamera, shown_cameras
from lobula.widgets.surveillance.live import LiveTab
from lobula.widgets.surveillance.settings import SettingsTab
from lobula.widgets.surveillance.timeline import TimelineView
from lobula.widgets.views.controls import NoticeLabel, button, column, plain_title, relabel
from lobula.widgets.views.deferred import Deferred
from lobula.widgets.views.empty import OrEmpty


class SurveillancePanel(Panel):
    """Starts and stops watches, and holds the Live and Settings tabs over the timeline."""

    def __init__(self, controller: SurveillanceController) -> None:
        super().__init__()
        self._station, self.controller = controller.station, controller
        self.live, self.settings = Deferred(lambda: LiveTab(controller)), SettingsTab(controller)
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
        self.timeline = TimelineView()
        self.timeline.chosen.connect(self._review)
        self.tabs = QTabWidget()
        self.tabs.addTab(self.stack, "Live")
        self.tabs.addTab(self.settings, "Settings")
        self.tabs.setCornerWidget(self.run)
        self.notice = NoticeLabel(reserved_lines=2)
        self.setLayout(layout := column(self.tabs, self.notice, self.timeline.scroller))
        layout.setStretch(0, 1)

    def refresh(self) -> None:
        controller, current, session = (
            self.controller,
            self._station.current,
            self.controller.session,
        )
        running = bool(session and session.running)
        name = plain_title(current.name[:30]) if current else ""
        relabel(self.run, *(("Stop", "stop") if running else (f"Watch {name}", "play")))
        self.run.setEnabled(current is not None)
        controller.look_elsewhere()
        state = controller.state
        cameras = shown_cameras(state)
        self.stack.show_content(bool(cameras), "Starting…" if controller.busy else "")
        self.timeline.display(state.timeline, state.chosen.key if state.chosen else "")
        if self.tabs.currentWidget() is self.settings:
            self.settings.refresh()
        elif cameras:
            self.live.content.refresh(cameras)
        refusal = state.notice if state.notice and state.notice.is_error else None
        fault = self._fault(session, self.live.content.camera if cameras else None)
        self.notice.display(refusal or fault or state.notice)

    def _review(self, key: str) -> None:
        self.controller.choose(key)
        self.wants_panel.emit("Alarms")

    @staticmethod
    def _fault(current: CameraSession | None, chosen: ShownCamera | None) -> Notice | None:
        halt = chosen.session.halted_because if chosen and chosen.session else ""
        faults = [
            current.error if current else "",
            halt and f"The patrol has stopped. {halt}",
            chosen.status.fault if chosen and chosen.status else "",
        ]
        return Notice(text, is_error=True) if (text := " ".join(filter(None, faults))) else None

    def _run_or_stop(self) -> None:
        if (session := self.controller.session) and session.running:
            sessions = self.controller.state.sessions
            self.controller.remove(next(each for each in sessions if sessions[each] is session))
        elif self._station.current:
            self.controller.watch(self._station.current)
