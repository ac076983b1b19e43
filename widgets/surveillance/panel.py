"""Learn a scene, and watch it."""

from PySide6.QtWidgets import QTabBar, QTabWidget

from lobula.controllers.controller import Notice
from lobula.controllers.surveillance.controller import SurveillanceController
from lobula.controllers.surveillance.post import Post
from lobula.widgets.dock import Panel
from lobula.widgets.surveillance.live import Live, state_of
from lobula.widgets.surveillance.settings import SettingsTab
from lobula.widgets.views.controls import NoticeLabel, button, column, relabel, tipped
from lobula.widgets.views.empty import OrEmpty


class SurveillancePanel(Panel):
    def __init__(self, controller: SurveillanceController) -> None:
        super().__init__()
        station = controller.station
        self._station, self.controller = station, controller
        self._listed: list[Post] = []
        self.live, self.settings = Live(station, controller), SettingsTab(controller)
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
        controller, current, post = self.controller, self._station.current, self.controller.post
        running = bool(post and post.running)
        name = current.name[:30].replace("&", "&&") if current else ""
        relabel(self.run, *(("Stop", "stop") if running else (f"Watch {name}", "play")))
        self.run.setEnabled(current is not None)
        starting = controller.starting and controller.starting.active
        self.stack.show_content(running, "Starting…" if starting else "")
        self.notice.display(self._fault(post) or controller.chores.notice)
        self._list_cameras(post)
        if self.tabs.currentWidget() is self.settings:
            self.settings.refresh()
        elif post and running:
            self.live.refresh(post)

    def _list_cameras(self, current: Post | None) -> None:
        self._listed = listed = [post for post in self.controller.posts if post.running]
        while self.cameras.count() < len(listed):
            self.cameras.addTab("")
        while self.cameras.count() > len(listed):
            self.cameras.removeTab(0)
        for place, post in enumerate(listed):
            text = f"{post.connection.name}: {state_of(post).lower()}".replace("&", "&&")
            if text != self.cameras.tabText(place):
                self.cameras.setTabText(place, text)
            if post is current:
                self.cameras.setCurrentIndex(place)
        self.cameras.setVisible(any(post is not current for post in listed))

    def _choose(self, place: int) -> None:
        if place >= 0:
            self._station.current = self._listed[place].connection

    @staticmethod
    def _fault(post: Post | None) -> Notice | None:
        if post is None:
            return None
        halt = post.halted_because
        faults = [
            post.error or (post.connection.error if post.running else ""),
            halt and f"The patrol has stopped. {halt}",
            *(post.guard.faults if post.guard else ()),
        ]
        return Notice(text, is_error=True) if (text := " ".join(filter(None, faults))) else None

    def _run_or_stop(self) -> None:
        if (post := self.controller.post) and post.running:
            self.controller.stop(post)
        elif self._station.current:
            self.controller.watch(self._station.current)
