"""A sixth job, declared in one place, gets all that the others have."""

from dataclasses import dataclass

import typer

from lobula.app.commands.live import connected, run_job
from lobula.app.jobs import JOBS
from lobula.app.jobs.declaration import JobDeclaration, Layout
from lobula.app.main import run
from lobula.controllers.controller import Controller, ControllerState
from lobula.controllers.loop import Job
from lobula.controllers.workspace import Workspace
from lobula.drivers.device import STOP, Actuator, Command
from lobula.widgets.dock import Panel
from lobula.widgets.views.controls import button, column, label
from tests.support import eventually

SPIN = Command(0.5, -0.5)


class Spinning(Job):
    title, rate_hz = "Spinning", 10

    def prepare(self, description):
        return frozenset({Actuator.DRIVE})

    def step(self, reading, description):
        return SPIN


@dataclass(frozen=True)
class SpinState(ControllerState):
    spins: int = 0


class SpinController(Controller):
    def __init__(self, station):
        super().__init__(station, SpinState())

    def spin(self, get_ready=lambda: None):
        def spin(task):
            get_ready()
            self.start_job(Spinning(), self.station.current, task.asked_at)
            self.update(spins=self.state.spins + 1)

        self.enqueue(spin)


class SpinPanel(Panel):
    def __init__(self, controller):
        super().__init__()
        self.controller, self.count = controller, label()
        self.start = button("Spin", "refresh", "Turn on the spot", lambda: controller.spin())
        self.setLayout(column(self.start, self.count))

    def refresh(self):
        self.count.setText(f"Spins: {self.controller.state.spins}")


commands = typer.Typer()


@commands.command()
def spin(uri: str):
    with connected(Workspace.find(), uri) as (station, robot):
        run_job(station, robot, Spinning(), 0.5, None)
    print(robot.snapshot.reading.command == SPIN)


SPINNING = JobDeclaration(
    controller=f"{__name__}:SpinController",
    panels={"Spinner": f"{__name__}:SpinPanel"},
    layout=Layout("Spin", "refresh", "Turn on the spot", {(("Spinner",),): 60, (("Arena",),): 40}),
    commands=(commands,),
)


def test_it_has_its_layout_its_panel_and_the_stop_keys(open_window):
    user = open_window((*JOBS, SPINNING))
    robot = user.station.connect("sim://khepera")
    user.until(lambda: robot.snapshot)
    user.enter("Spin")
    user.click((panel := user.panel("Spinner")).start)
    user.until(lambda: panel.count.text() == "Spins: 1" and user.command == SPIN)
    user.bot.keyClick(panel, user.Key.Key_Space)
    user.until(lambda: user.command == STOP)


def test_it_has_its_command(capsys):
    assert run(["spin", "sim://khepera"], (*JOBS, SPINNING)) == 0
    assert capsys.readouterr().out == "True\n"


def test_either_stop_during_its_start_up_cancels_the_start(station):
    controller, robot = SpinController(station), station.connect("sim://khepera")
    for stop in (controller.stop_job, lambda: (station.stop.press(), station.stop.release())):
        controller.spin(get_ready=stop)
        eventually(lambda: not (controller.busy or station.loops))
        assert not robot.arbiter.under_command
