"""The menu of all that can be connected."""

from collections.abc import Callable
from functools import partial
from itertools import chain
from pathlib import Path

from PySide6.QtWidgets import QMenu

from lobula.controllers.driving.controller import SEARCHES, DrivingController, DrivingState
from lobula.controllers.workspace import Workspace
from lobula.controllers.workspace.places import Place
from lobula.drivers.sim.catalogue import SIMULATORS
from lobula.widgets.views import file_kinds
from lobula.widgets.views.controls import choose_path, plain_title


class FindMenu:
    """Fills a menu anew each time that it opens."""

    def __init__(
        self,
        menu: QMenu,
        devices: DrivingController,
        workspace: Workspace,
        connect: Callable[[str], None],
    ) -> None:
        self._menu, self._devices, self._connect = menu, devices, connect
        self._recordings = workspace.folder / Place.RECORDINGS
        menu.aboutToShow.connect(lambda: self._fill(devices.state))

    def _fill(self, choices: DrivingState) -> None:
        menu = self._menu
        for submenu in menu.findChildren(QMenu):
            submenu.deleteLater()
        menu.clear()
        if choices.saved:
            menu.addSection("Saved")
        for address, tuning in choices.saved.items():
            self._add(menu, tuning.name or address, address)
        if recent := [address for address in choices.recent if address not in choices.saved]:
            menu.addSection("Recent")
        for address in recent:
            self._add(menu, address, address)
        menu.addSection("Plugged in or in range")
        self._add_found(choices)
        for what in SEARCHES:
            menu.addAction(f"Search for {what}", partial(self._devices.search, what))
        menu.addSection("Simulated")
        for address, title in SIMULATORS.items():
            self._add(menu, f"Simulated {title}", address)
        menu.addSection("Files")
        for text, kinds, folder in (
            ("A recording", file_kinds.RECORDINGS, self._recordings),
            ("A video or image", file_kinds.PICTURES, None),
            ("A folder of images", None, None),
        ):
            menu.addAction(f"{text}…", partial(self._pick, text, kinds, folder))

    def _add_found(self, choices: DrivingState) -> None:
        from lobula.drivers.discovery import PROTOCOLS

        if not choices.plugged_in:
            self._menu.addAction("No serial port or camera").setEnabled(False)
        for found in chain(choices.plugged_in, *choices.found.values()):
            text = f"{found.name} ({found.target})"
            if found.kind not in ("serial", "bluetooth"):
                self._add(self._menu, text, found.address())
                continue
            robots = self._menu.addMenu(plain_title(text))
            for protocol in sorted(PROTOCOLS, key=lambda each: each != found.protocol):
                self._add(robots, PROTOCOLS[protocol], found.address(protocol))

    def _add(self, menu: QMenu, text: str, address: str) -> None:
        menu.addAction(plain_title(text), lambda: self._connect(address))

    def _pick(self, title: str, kinds: str | None, folder: Path | None) -> None:
        parent = self._menu.parentWidget()
        assert parent is not None
        choose_path(parent, title, lambda path: self._connect(str(path)), kinds, folder=folder)
