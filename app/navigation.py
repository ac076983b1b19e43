"""Going from task to task, and back to where the user left off in each."""

from collections.abc import Sequence
from typing import Any

from lobula.app.jobs.declaration import JobDeclaration
from lobula.app.layouts import Layouts
from lobula.app.panels import Errand, PanelFactory
from lobula.app.recent_work import RecentWork
from lobula.controllers.controller import Controller, OpenWork
from lobula.widgets.dock import Dock


class Navigation:
    """A job's code loads behind the window, so its controller is called once a panel shows."""

    def __init__(
        self,
        jobs: Sequence[JobDeclaration],
        layouts: Layouts,
        docks: dict[str, Dock],
        panels: PanelFactory,
        recent: RecentWork,
    ) -> None:
        self._jobs = {job.layout.name: job for job in jobs}
        self._layouts, self._docks, self._panels, self._recent = layouts, docks, panels, recent
        self._entered: set[str] = set()
        self._errand: Errand | None = None
        self.controller: Controller[Any] | None = None
        """Of the task in view. None on the start page, and while a task loads."""

    @property
    def job(self) -> JobDeclaration | None:
        return self._jobs.get(self._layouts.current)

    def enter(self, name: str, errand: Errand | None = None, panel: str = "") -> None:
        """Change to that layout. With no errand, a task's first visit resumes its last work."""
        self._layouts.switch(name)
        self.controller, self._errand = None, errand
        if errand or self._docks[self._layouts.layout.main_title].isHidden():
            self.reveal(panel or self._layouts.layout.main_title)
        self.refresh()

    def try_out(self, name: str) -> None:
        self.enter(name, lambda controller: controller.try_out())

    def reopen(self, name: str, work: OpenWork) -> None:
        self.enter(name, lambda controller: controller.reopen(work))

    def go_to(self, title: str) -> None:
        """Show a panel. If it has no place in this layout, change to the one that it is for."""
        if self._docks[title].isHidden() and title not in self._layouts.layout.titles:
            self.enter(next(name for name, job in self._jobs.items() if title in job.panels))
        self.reveal(title)

    def reveal(self, title: str) -> None:
        self._docks[title].show()
        self._docks[title].raise_()

    def refresh(self) -> None:
        if (job := self.job) is None:
            return
        if self.controller:
            self._recent.note(job.layout.name, self.controller.open_work)
        elif title := next((each for each in job.panels if self._docks[each].panel), None):
            self._arrive(job.layout.name, self._panels.controller(title))

    def _arrive(self, name: str, controller: Controller[Any]) -> None:
        self.controller = controller
        controller.layout_shown()
        if self._errand:
            self._errand(controller)
        elif name not in self._entered and not (controller.busy or controller.open_work):
            for work in self._recent.by_task[name][:1]:
                controller.resume(work)
        self._entered.add(name)
