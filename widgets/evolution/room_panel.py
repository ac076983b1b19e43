"""The Room panel: draw a room, choose its wallpaper, and try a pilot in it."""

import re
from pathlib import Path

from PySide6.QtCore import QPointF, QRectF, QSignalBlocker
from PySide6.QtWidgets import QComboBox, QDoubleSpinBox, QVBoxLayout

from lobula.controllers.evolution.controller.evolution import EvolutionController
from lobula.controllers.evolution.method.room_shapes import Polygons
from lobula.controllers.evolution.store.edited_files import Fields, fields_of
from lobula.drivers.bodies import BODIES, TITLES
from lobula.drivers.errors import LobulaError
from lobula.drivers.sim.catalogue import simulated_robot
from lobula.drivers.sim.line_camera.floor_plan import FloorPlan, standard_plan, start_places
from lobula.widgets.dock import Latest, Panel
from lobula.widgets.evolution.draft_bar import DraftBar
from lobula.widgets.evolution.form import Form, mistake_in
from lobula.widgets.evolution.room_canvas import RoomCanvas
from lobula.widgets.views.controls import (
    STRETCH,
    NoticeLabel,
    boxed,
    button,
    choose_path,
    column,
    label,
    row,
    scrolling,
    tipped,
)

_HOW = (
    "Drag on the floor to draw an obstacle. Drag a corner, a wall or an obstacle to move it, and a "
    "wall's ring to add a corner. Right-click one to remove it."
)
_FAULTY_POLYGON = re.compile(r"(?:outline|obstacles\[(\d+)\]): ")
_SIDE_PX = 280


def _polygons(fields: Fields) -> Polygons:
    polygons = (fields["outline"], *fields["obstacles"])
    return tuple(tuple((x_m, y_m) for x_m, y_m in polygon) for polygon in polygons)


class RoomPanel(Panel):
    """The floor plan, with the chosen corner and the wallpaper beside it."""

    def __init__(self, controller: EvolutionController) -> None:
        super().__init__()
        self._controller, self._editor = controller, controller.room
        self._latest, self._chosen = Latest(), Latest()
        self._mistake = self._misfit = ""
        self.bar, self.notice, self.canvas = (
            DraftBar(self._editor, self),
            NoticeLabel(),
            RoomCanvas(),
        )
        self.bar.menu.addAction("An empty room for this robot", self._start)
        self.canvas.edited.connect(self._reshape)
        (side := boxed(scrolling(self._make_side()))).setFixedWidth(_SIDE_PX)
        (middle := row(self.canvas, side)).setStretch(0, 1)
        # Below the plan and always there, so that a mistake does not move it during a drag.
        self.hint = label(_HOW, wrap=True)
        (foot := boxed(column(self.hint, self.notice))).setMinimumHeight(
            2 * self.fontMetrics().height() + 12
        )
        self.setLayout(layout := column(self.bar, middle, foot))
        layout.setStretch(1, 1)
        if not (self._editor.state.draft or self._editor.busy):
            self._start()

    def _make_side(self) -> QVBoxLayout:
        self.robot = tipped(QComboBox(), "The robot that the room must have space for")
        for robot, title in TITLES.items():
            self.robot.addItem(f"For the {title}", robot)
        if (device := self._controller.station.current) and simulated_robot(device.address):
            self.robot.setCurrentIndex(self.robot.findData(simulated_robot(device.address)))
        self.robot.currentIndexChanged.connect(self._follow_robot)
        self.try_it = button("Try it", "play", "Let a pilot drive in it, in the Arena", self._try)
        self.corner = [
            QDoubleSpinBox(prefix=f"{axis} ", suffix=" m", minimum=-1000, maximum=1000, decimals=3)
            for axis in "xy"
        ]
        for box in self.corner:
            box.setSingleStep(0.01)
            box.setKeyboardTracking(False)
            box.setToolTip("Of the corner that is chosen")
            box.valueChanged.connect(self._move_corner)
        self.form = Form(FloorPlan, hidden={"texture.levels"}, is_narrow=True)
        self.form.edited.connect(self._editor.edit)
        self.picture = button("Use a picture…", "image", "As the wallpaper", self._pick_picture)
        usual = label("With no wallpaper chosen, the robot gets its usual walls.", wrap=True)
        top = row(self.robot, self.try_it), label("Chosen corner"), row(*self.corner)
        (side := column(*top, self.form, self.picture, usual, STRETCH)).setContentsMargins(
            0, 0, 0, 0
        )
        return side

    def refresh(self) -> None:
        state = self._editor.state
        if self._latest.changed(draft := state.draft, self.robot.currentIndex()) and draft:
            self._show(draft.fields)
        if self._chosen.changed(draft, self.canvas.chosen):
            self._show_corner()
        self.bar.display(can_be_saved=draft is not None and not self._mistake)
        self.try_it.setEnabled(draft is not None and not (self._mistake or self._misfit))
        if state.notice:
            self.notice.display(state.notice)
        else:
            self.notice.display_error(self._mistake or self._misfit)
        self.hint.setVisible(self.notice.isHidden())

    def _show(self, fields: Fields) -> None:
        self._mistake, self._misfit = mistake_in(FloorPlan, fields), ""
        self.form.display(fields)
        self.form.point_out(self._mistake)
        faulty, robot_m, body = None, QRectF(), BODIES[self.robot.currentData()]
        if found := _FAULTY_POLYGON.match(self._mistake):
            faulty = 0 if found[1] is None else int(found[1]) + 1
            name = "The red obstacle" if faulty else "The outline"
            self._mistake = f"{name}: {self._mistake[found.end() :]}"
        elif not self._mistake:
            places_m = start_places(plan := FloorPlan.checked(fields, ""))[0]
            robot_m = QRectF(0, 0, body.length_m, body.width_m)
            robot_m.moveCenter(QPointF(*places_m[len(places_m) // 2].tolist()))
            try:
                plan.check_fits(body)
            except LobulaError as error:
                self._misfit = str(error)
        self.canvas.display(_polygons(fields), faulty, robot_m)

    def _chosen_corner(self) -> tuple[float, float] | None:
        part = self.canvas.chosen
        is_corner = part and len(part.corners) == 1
        return self.canvas.polygons[part.polygon][part.corners[0]] if part and is_corner else None

    def _show_corner(self) -> None:
        corner = self._chosen_corner()
        for box, value_m in zip(self.corner, corner or (0, 0), strict=True):
            with QSignalBlocker(box):
                box.setEnabled(corner is not None)
                box.setValue(value_m)

    def _move_corner(self) -> None:
        if corner := self._chosen_corner():
            x_m, y_m = (box.value() for box in self.corner)
            self.canvas.move_chosen((x_m - corner[0], y_m - corner[1]))

    def _reshape(self, polygons: Polygons, gesture: object) -> None:
        if draft := self._editor.state.draft:
            outline, *obstacles = ([[*corner] for corner in each] for each in polygons)
            self._editor.edit({**draft.fields, "outline": outline, "obstacles": obstacles}, gesture)

    def _start(self) -> None:
        robot = self.robot.currentData()
        self._editor.start(f"The {TITLES[robot]}'s room", fields_of(standard_plan(BODIES[robot])))

    def _follow_robot(self) -> None:
        """An empty room that nobody has touched gives way to one of the right size."""
        empty_rooms = [fields_of(standard_plan(body)) for body in BODIES.values()]
        if (draft := self._editor.state.draft) and draft.fields in empty_rooms:
            self._start()

    def _try(self) -> None:
        self._controller.try_room(self.robot.currentData())
        self.wants_panel.emit("Arena")

    def _pick_picture(self) -> None:
        choose_path(self, "Use a picture", self._use_picture, "Pictures (*.jpg *.jpeg *.png)")

    def _use_picture(self, path: Path) -> None:
        if draft := self._editor.state.draft:
            width_m = draft.fields.get("texture", {}).get("width", 1.0)
            fields = {name: value for name, value in draft.fields.items() if name != "stripes"}
            self._editor.edit(fields | {"texture": {"image": str(path), "width": width_m}})
