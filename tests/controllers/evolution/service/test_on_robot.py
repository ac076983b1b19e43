"""Evolution through the real drivers, with the emulators in lock step so that it is quick."""

import contextlib
import threading

import pytest

from lobula.controllers.devices.connection import LinkState
from lobula.controllers.evolution.method.real_robots import estimate_s, hours_and_minutes
from lobula.controllers.evolution.service import on_robot
from lobula.controllers.evolution.service.on_robot import continue_on_robot
from lobula.controllers.evolution.service.request import RunRequest
from lobula.controllers.evolution.service.search import continue_run, set_up_run, start_run
from lobula.controllers.evolution.store.run_store import RunStore
from lobula.controllers.tasks import TaskState
from lobula.drivers.device import STOP, Actuator, Command
from lobula.drivers.errors import LobulaError
from tests.genomes import recipe_with, small_robot_recipe
from tests.support import eventually


class Rig:
    def __init__(self, station, robot, folder, seconds, **order):
        self.station, self.robot, self.faults = station, robot, []
        self.connection = connection = station.connect(robot.address)
        connection.wait_open()
        recipe = small_robot_recipe(folder, seconds)
        self.run = start_run(
            station.workspace, robot.address, recipe, 1, real_robot=connection.description, **order
        )

    def start(self, unattended=False):
        def evolve(task):
            def pause(fault):
                task.pause()
                self.faults.append(fault)

            with self.ticking():
                continue_on_robot(
                    self.station,
                    self.connection,
                    self.run.id,
                    task.report,
                    None if unattended else pause,
                )

        self.task = self.station.tasks.start("Evolving", evolve)
        return self.task

    @contextlib.contextmanager
    def ticking(self):
        """Readings come as fast as a job takes them, and between jobs by the clock."""
        done, connection = threading.Event(), self.connection

        def tick():
            while not done.wait(0.02):
                if not connection.arbiter.owner(Actuator.DRIVE):
                    connection.advance()
            connection.lockstep = False

        connection.lockstep = True
        threading.Thread(target=tick).start()
        try:
            yield
        finally:
            done.set()

    def stored(self):
        with self.station.workspace.database() as database:
            return database.execute("SELECT count(*) FROM robot_trials").fetchone()[0]

    def generation(self):
        with RunStore.open(self.station.workspace) as store:
            return store.generation(self.run, 1)

    def mid_trial(self):
        seen = len(self.robot.heard)
        eventually(lambda: len(self.robot.heard) > seen + 150 and self.robot.moving)


@pytest.fixture
def rig(station, bench, tmp_path):
    def rig(name="khepera", seconds=10, **order):
        return Rig(station, bench(name, paced=False, lockstep=True), tmp_path, seconds, **order)

    return rig


@pytest.mark.parametrize(
    ("name", "body", "least_m_s"),
    [("khepera", "khepera", 0.02), ("epuck", "epuck", 0.02), ("lobula-blimp", "blimp", 0.1)],
)
@pytest.mark.slow
def test_it_evolves_from_a_simulated_population_by_its_own_sensors(
    rig, workspace, name, body, least_m_s
):
    source = start_run(workspace, f"sim://{body}", seed=1, generations=24)
    continue_run(workspace, source.id)
    rig = rig(name, start_from=source.id)
    rig.start().wait()
    assert (rig.task.state, rig.task.error) == (TaskState.DONE, "")
    assert rig.generation().scores[:, 1].max() > least_m_s
    assert rig.generation().search.age == 25
    assert "left" in rig.task.progress.note
    assert any(max(each.left, each.right) < 0 for each in rig.robot.heard), "it backs off"
    eventually(lambda: not rig.robot.moving)


@pytest.mark.parametrize("name", ["khepera", "epuck"])
def test_a_wall_ends_a_trial_and_the_robot_gets_clear_for_the_next(rig, name):
    rig = rig(name, seconds=60)  # with no ancestors, most individuals drive into a wall
    rig.start().wait()
    scores = rig.generation().scores
    assert scores[:, 2].sum() <= 2
    assert (scores[:, 0] > 0).all()


def test_a_robot_that_cannot_get_clear_pauses_the_run(rig, monkeypatch):
    monkeypatch.setattr("lobula.drivers.sim.line_camera.robot._INFRARED_LEVELS", (1.0,) * 9)
    (rig := rig()).start()
    eventually(lambda: rig.faults == ["the robot is stuck"])
    assert rig.stored() == 0


@pytest.mark.parametrize("fault", ["link", "battery"])
def test_a_fault_pauses_the_run_and_its_trial_is_never_scored(rig, fault):
    rig = rig("lobula", seconds=3000)
    rig.robot.world.body.write = lambda command: None  # it stays clear of the walls
    task = rig.start()
    rig.mid_trial()
    if fault == "link":
        rig.robot.unplug()
    else:
        rig.robot.world.battery_percent = 10
    eventually(lambda: rig.faults)
    assert fault in rig.faults[0]
    assert task.state is TaskState.PAUSED

    rig.robot.world.battery_percent = 90
    if fault == "link":
        rig.robot.plug_in()
    eventually(lambda: rig.connection.state is LinkState.CONNECTED and rig.robot.heard[-1] == STOP)
    rig.robot.heard.clear()
    eventually(lambda: len(rig.robot.heard) > 3)
    assert set(rig.robot.heard) == {STOP}, "nothing moves until the user says so"
    task.resume()
    rig.mid_trial()
    assert (rig.stored(), len(rig.faults)) == (0, 1)


def test_unattended_it_goes_on_by_itself_but_never_after_the_stop(rig, monkeypatch):
    monkeypatch.setattr(on_robot, "CALM_S", 0.2)
    rig = rig("lobula", seconds=3000)
    rig.robot.world.body.write = lambda command: None
    task = rig.start(unattended=True)
    for last_time in (False, True):
        rig.mid_trial()
        rig.robot.unplug()
        eventually(lambda: task.progress.note == "Waiting: the link is lost")
        if last_time:
            assert rig.station.under_command, "the stop keys are armed"
            rig.station.stop.press()
            rig.station.stop.release()
        rig.robot.plug_in()
    task.wait()
    assert "emergency stop" in task.error
    assert rig.stored() == 0


def test_pausing_or_driving_by_hand_spoils_the_trial(rig, caplog):
    caplog.set_level("INFO", "lobula.controllers")
    rig = rig("lobula", seconds=3000)
    rig.robot.world.body.write = lambda command: None
    task = rig.start()
    rig.mid_trial()
    task.pause()
    eventually(lambda: rig.robot.heard[-1] == STOP and not rig.station.loops)
    task.resume()
    rig.mid_trial()
    rig.connection.arbiter.manual(Actuator.DRIVE, Command(0.1, 0.1))
    eventually(lambda: rig.faults == ["the robot was driven by hand"])
    assert caplog.text.count("spoiled") == 2
    assert rig.stored() == 0


def test_finished_trials_outlive_a_cancel(rig, monkeypatch):
    rig, held = rig(seconds=2), []
    add_trial = RunStore.add_trial

    def add_and_cancel(store, run, key, scores):
        add_trial(store, run, key, scores)
        held.append(key)
        if len(held) == 2:
            rig.task.cancel()

    monkeypatch.setattr(RunStore, "add_trial", add_and_cancel)
    rig.start().wait()
    assert (rig.task.state, rig.stored()) == (TaskState.CANCELLED, 2)
    rig.start().wait()
    assert len(held) == len(set(held)) == 4 + 1, "the population, then one finalist"


@pytest.mark.parametrize(
    ("name", "cause"), [("pitanq", "cannot sense its own motion"), ("lobula-gimbal", "no motors")]
)
def test_other_devices_are_told_why_not(station, bench, tmp_path, name, cause):
    with pytest.raises(LobulaError, match=cause):
        Rig(station, bench(name), tmp_path, 1)


def test_a_real_run_is_not_resumed_or_changed_without_its_robot(rig, workspace):
    run = rig().run
    with pytest.raises(LobulaError, match="needs its robot"):
        set_up_run(workspace, RunRequest("sim://khepera", generations=9, resume=run.id))
    with RunStore.open(workspace) as store:
        assert store.run(run.id).generations_planned == 1


def test_the_paper_recipe_takes_a_robot_two_days():
    assert (
        hours_and_minutes(estimate_s(recipe_with().for_a_real_robot(), "khepera", 30))
        == "44 h 0 min"
    )
