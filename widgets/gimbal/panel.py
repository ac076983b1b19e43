"""Click on something, and the camera keeps it in the middle."""

from PySide6.QtCore import QRectF
from PySide6.QtGui import QPainter
from PySide6.QtWidgets import QComboBox, QTabWidget

from lobula.controllers.camera_checks import is_line
from lobula.controllers.controller import Notice
from lobula.controllers.devices.connection import Connection, LinkState
from lobula.controllers.gimbal.controller import GimbalController
from lobula.controllers.gimbal.job.rig_facts import can_steer
from lobula.controllers.gimbal.job.tracking import Tracking
from lobula.controllers.gimbal.method.steering import CONTROLLERS
from lobula.controllers.tracking.targets import AnyOf, Click, TrackState, Wanted
from lobula.drivers.device import Image
from lobula.widgets.dock import Latest, Panel
from lobula.widgets.gimbal.framing_tab import FramingTab
from lobula.widgets.gimbal.learn_tab import TITLES, LearnTab
from lobula.widgets.gimbal.limits_tab import LimitsTab
from lobula.widgets.gimbal.overlay import draw_aim
from lobula.widgets.gimbal.track_tab import TrackTab
from lobula.widgets.views.controls import (
    STRETCH,
    NoticeLabel,
    boxed,
    button,
    check_box,
    column,
    label,
    row,
    tipped,
)
from lobula.widgets.views.cues import Cues
from lobula.widgets.views.deferred import Deferred
from lobula.widgets.views.empty import OrEmpty
from lobula.widgets.views.picture_view import PictureView
from lobula.widgets.views.theme import ORANGE, PURPLE
from lobula.widgets.views.throttle import Throttle

_NO_CAMERA = "This gimbal has no camera. Give it one under Set-up, in the Connection panel."
_PLOT_EVERY_S = 0.1
_INVITATION = "Click on the target, or drag a box around it"
_LOOKING = {
    TrackState.SEARCHING: "Looking for the target",
    TrackState.SEEN: "Tracking",
    TrackState.COASTING: "The target is hidden",
    TrackState.LOST: "The target is lost",
}
_STEERING = _LOOKING | {
    TrackState.COASTING: "The target is hidden. The gimbal carries on for a moment",
    TrackState.LOST: "The target is lost. The gimbal holds still until it is back",
}


def _caption(device: Connection, job: Tracking | None) -> str:
    if device.camera and device.camera.is_stale:
        return "The camera is sending no pictures"
    if not job:
        return _INVITATION
    captions = _STEERING if job.steering else _LOOKING
    return captions[job.frame.state if job.frame else TrackState.SEARCHING]


def _with_fault(notice: Notice | None, fault: str) -> Notice | None:
    """Neither may hide the other: the end of tracking also saves the stills, for one."""
    if not fault:
        return notice
    text = f"{fault} {notice.text}" if notice and notice.text != fault else fault
    return Notice(text, is_error=True)


class GimbalPanel(Panel):
    """The picture to choose a target on, beside the Track, Framing, Learn and Limits tabs."""

    def __init__(self, controller: GimbalController) -> None:
        super().__init__()
        self._station, self.controller = controller.station, controller
        self._frame, self._plotting = Latest(), Throttle(_PLOT_EVERY_S)
        self.picture = PictureView(_INVITATION, "The cross is where the target is kept")
        self.picture.dragged.connect(self._track)
        self.picture.clicked.connect(lambda x, y: self._track(Click(x, y)))
        self.picture.decorate = self._decorate
        self.steers_by = tipped(QComboBox(), "What steers the gimbal")
        self.steers_by.addItems([TITLES[name] for name in CONTROLLERS])
        self.steers_by.activated.connect(
            lambda place: controller.choose_controller(CONTROLLERS[place])
        )
        self.by_colour = check_box(
            "By colour",
            "Follow the next target as a blob of its colour",
            controller.choose_by_colour,
        )
        self.arrows = check_box(
            "Arrows",
            "Where the policy turns the camera, for a target at each place",
            controller.show_arrows,
        )
        self.stills = check_box(
            "Stills",
            "Save sharp, centred, changed views for structure from motion",
            controller.save_stills,
        )
        self.any_person = button(
            "Follow any person",
            "walk",
            "Wait for somebody to come into view, and follow them",
            lambda: self._track(AnyOf("person")),
        )
        self.centre = button(
            "Centre", "crosshairs", "Stop tracking, and turn to the centre", self._centre
        )
        self.stop = button("Stop", "stop", "Stop tracking", controller.stop)
        self.insight = Deferred(TrackTab)
        self.framing = FramingTab(controller)
        self.learning = Deferred(lambda: LearnTab(controller))
        self.limits = LimitsTab(controller)
        self.tabs = QTabWidget()
        self.tabs.addTab(self.insight, "Track")
        self.tabs.addTab(self.framing, "Framing")
        self.tabs.addTab(self.learning, "Learn")
        self.tabs.addTab(self.limits, "Limits")
        self.cues = Cues()
        self.simulate = button(
            "Use the simulated gimbal",
            "play",
            "Connect the simulated gimbal, and track its ball",
            controller.track_simulated,
        )
        self._no_gimbal = boxed(row(label("This device has no gimbal."), self.simulate, STRETCH))
        controls = row(
            label("Steer by"),
            self.steers_by,
            self.by_colour,
            self.arrows,
            self.stills,
            STRETCH,
            self.any_person,
            self.centre,
            self.stop,
        )
        left = column(controls, self.picture, self._no_gimbal, self.cues)
        content = row(left, self.tabs)
        content.setStretch(0, 3)
        content.setStretch(1, 2)
        self.stack = OrEmpty(
            boxed(content),
            "Keeps a target in the middle of the picture, "
            "by a controller that the gimbal learns from its own motion.",
            "Track a ball with the simulated gimbal",
            controller.track_simulated,
        )
        self.notice = NoticeLabel(reserved_lines=2)
        self.setLayout(layout := column(self.stack, self.notice))
        layout.setStretch(0, 1)

    def refresh(self) -> None:
        controller, device = self.controller, self._station.current
        controller.follow_device()
        state = controller.state
        loop = state.loop
        job = state.job if loop and loop.connection is device else None
        seen = device.eye.snapshot if device else None
        image = job.frame.image if job and job.frame else seen.reading.image if seen else None
        waiting = device and device.state is LinkState.CONNECTING and controller.busy
        steers = bool(device and device.offered and can_steer(device.offered))
        image = None if image is None or is_line(image) else image  # a line cannot be tracked
        self.stack.show_content(steers or image is not None, "Connecting…" if waiting else "")
        fault = loop.fault if loop and loop.connection is device else ""
        note = Notice(job.tracker.note) if job and job.tracker.note else None
        self.notice.display(_with_fault(state.notice, fault) or note)
        if device is None or (image is None and not steers):
            return
        self._no_gimbal.setHidden(steers)
        for control in (self.steers_by, self.centre):
            control.setEnabled(steers and not controller.busy)
        if not self.steers_by.view().isVisible():
            self.steers_by.setCurrentIndex(CONTROLLERS.index(state.controller_name))
        self.any_person.setEnabled(image is not None and not controller.busy)
        self.by_colour.setChecked(state.by_colour)
        self.stop.setEnabled(bool(loop and loop.running) or controller.busy)
        self.stills.setEnabled(job is not None)
        self.stills.setChecked(state.stills is not None)
        self.stills.setText(f"Stills ({state.stills.count})" if state.stills else "Stills")
        self.cues.follow(device)
        self._refresh_picture(device, job, image)
        self._refresh_tab(device, steers)

    def _refresh_picture(
        self, device: Connection, job: Tracking | None, image: Image | None
    ) -> None:
        picture = self.picture
        picture.take_drags(not self.controller.busy)  # a slip of the mouse would cancel learning
        caption = "" if image is None else _caption(device, job)
        awaited = device.camera_address or not device.snapshot
        when_empty = "Waiting for the camera." if awaited else _NO_CAMERA
        overlay = self.controller.state.framing, self.controller.state.arrows is None
        if not picture.is_held and self._frame.changed(image, job, caption, when_empty, *overlay):
            picture.caption, picture.when_empty = caption, when_empty
            frame = job.frame if job else None
            colour = ORANGE if frame and frame.state is TrackState.SEEN else PURPLE
            picture.display(image, [(frame.box, colour)] if frame and frame.box else [])

    def _refresh_tab(self, device: Connection, steers: bool) -> None:
        if self.learning.isVisible():
            self.learning.content.refresh(steers)
        elif self.framing.isVisible():
            self.framing.refresh(device.offered if steers else None)
        elif self.limits.isVisible():
            self.limits.refresh(device if steers else None)
        elif self._plotting.passes():
            live = steers and self._station.may_move(device)
            self.insight.content.pad.attach(device.arbiter if live else None)
            self.insight.content.draw(self.controller.state.job)

    def _track(self, wanted: Wanted) -> None:
        if (device := self._station.current) and (image := self.picture.image) is not None:
            self.controller.track(device, image, wanted)

    def _centre(self) -> None:
        if device := self._station.current:
            self.controller.centre(device)

    def _decorate(self, painter: QPainter, frame: QRectF) -> None:
        state = self.controller.state
        draw_aim(painter, frame, state.framing, state.arrows if state.shows_arrows else None)
