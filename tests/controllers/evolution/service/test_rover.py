"""The rover's pilot, in closed loop on pictures."""

import csv
from dataclasses import replace
from itertools import islice

import cv2
import numpy as np
import pytest

from lobula.controllers.evolution.job.pilot import Pilot
from lobula.controllers.evolution.method.rover_sight import BLIND_LOOKS
from lobula.controllers.evolution.service.evaluation import evaluate
from lobula.controllers.evolution.service.search import continue_run, start_run
from lobula.controllers.evolution.store.genome import Genome
from lobula.controllers.loop import run_offline
from lobula.drivers.device import STOP, Command, Reading
from lobula.drivers.errors import LobulaError
from lobula.drivers.registry import open_device
from lobula.drivers.ros.settings import Chassis
from tests.genomes import load_recipe


def ready_pilot(description):
    pilot = Pilot(Genome.load("rover"), np.random.default_rng(0))
    pilot.prepare(description)
    return pilot


def test_the_ready_made_pilot_crosses_rooms_by_the_model_of_its_eye():
    genome = Genome.load("rover")
    assert genome.recipe == load_recipe("rover")
    assert evaluate(genome, trials=640, estimate=True).crossed_share > 0.95


@pytest.mark.parametrize(
    ("uri", "recipe", "cause"),
    [("sim://rover", "robust", "ordinary camera"), ("sim://khepera", "rover", "line camera")],
)
def test_an_eye_that_does_not_fit_the_camera_is_refused(workspace, uri, recipe, cause):
    with pytest.raises(LobulaError, match=cause):
        start_run(workspace, uri, recipe)


@pytest.mark.slow
def test_a_short_run_learns_to_cross(workspace):
    best = continue_run(workspace, start_run(workspace, "sim://rover", seed=1, generations=25).id)
    assert best.recipe.looming
    assert evaluate(best, trials=640, estimate=True).crossed_share > 0.6


@pytest.mark.slow
def test_it_crosses_rooms_on_pictures_and_not_without_them(tmp_path):
    genome, path = Genome.load("rover"), tmp_path / "trace.csv"
    assert evaluate(genome, trials=3, trace=path).crossed_share == 1
    with path.open(newline="") as file:
        assert len(list(csv.reader(file))) == 1 + 3 * 600
    assert evaluate(genome, trials=2, seconds=10, scramble_vision=True).speed_m_s < 0.1


@pytest.mark.slow
def test_it_stops_while_it_sees_too_little_and_never_backs():
    rover = open_device("sim://rover?seed=3")
    pilot, command, commands = ready_pilot(rover.description), STOP, []
    for cycle in range(90):
        reading = replace(rover.read(), command=command)
        if 30 <= cycle < 50:
            reading = replace(reading, image=reading.image // 128)
        rover.write(command := pilot.step(reading, rover.description))
        commands.append(command)
        assert pilot.is_blind or not 29 + BLIND_LOOKS <= cycle < 50
    forward = np.array([each.left + each.right for each in commands]) / 2
    assert set(commands[29 + BLIND_LOOKS : 50]) == {STOP}
    assert min(forward[20:30].mean(), forward[70:].mean()) > 0.3
    assert forward.min() > -1e-6


@pytest.mark.slow
@pytest.mark.parametrize("top_m_s", [0.2, 0.7])
def test_a_rover_that_knows_neither_its_speed_nor_its_size_learns_them(top_m_s):
    rover = open_device("sim://rover?seed=41")
    body = rover.fleet.body._replace(top_speed_m_s=top_m_s, motor_spacing_m=0.16)
    rover.fleet = rover.fleet._replace(body=body)
    description = replace(rover.description, top_speed_m_s=None, wheel_base_m=None, sensors=())
    pilot, command = ready_pilot(description), STOP
    for _ in range(250):
        command = pilot.step(Reading(rover.read().image, {}, command), description)
        rover.write(command)
    trail = rover.scene().trail
    assert pilot.sight.gearing(description).top_m_s == pytest.approx(top_m_s, rel=0.3)
    assert not trail[:, 2].any()
    assert np.ptp(trail[:, :2], axis=0).max() > 1.2


@pytest.mark.slow
def test_a_ros_robot_that_steers_gently_and_is_slower_than_told_gets_around():
    """With the default `Chassis`, on a robot that caps its speed as a TurtleBot3 does."""
    rover, chassis, most_m_s = open_device("sim://rover?seed=42"), Chassis(), 0.22
    description = replace(
        rover.description, top_speed_m_s=chassis.top_speed_m_s, wheel_base_m=chassis.wheel_base_m
    )
    pilot, command = ready_pilot(description), STOP
    for _ in range(400):
        reading = rover.read()
        odometry = {"speed": np.mean([*reading.sensors.values()])}
        command = pilot.step(Reading(reading.image, odometry, command), description)
        forward_m_s, left_rad_s = chassis.velocity(command)
        wheels_m_s = min(forward_m_s, most_m_s) + np.array([-0.1, 0.1]) * left_rad_s
        rover.write(Command(*wheels_m_s / 0.4))
    trail = rover.scene().trail
    assert not trail[:, 2].any()
    assert np.ptp(trail[:, :2], axis=0).max() > 1.5


@pytest.mark.slow
@pytest.mark.parametrize("top_m_s", [0.4, None])
def test_a_rover_that_is_held_by_something_low_does_not_push_on(top_m_s):
    rover = open_device("sim://rover?seed=3")
    description = replace(rover.description, top_speed_m_s=top_m_s, sensors=())
    pilot, rng = ready_pilot(description), np.random.default_rng(0)
    view = cv2.resize(rng.uniform(40, 200, (30, 40)), (160, 120), interpolation=cv2.INTER_CUBIC)

    def push():
        command = STOP
        for _ in range(60):
            image = rng.normal(view, 2).clip(0, 255).astype(np.uint8)
            command = pilot.step(Reading(image, {}, command), description)

    with pytest.raises(LobulaError, match="stuck"):
        push()


@pytest.mark.slow
def test_a_wheel_speed_that_is_no_number_does_no_lasting_harm():
    rover = open_device("sim://rover?seed=3")
    pilot, command = ready_pilot(rover.description), STOP
    for cycle in range(40):
        reading = replace(rover.read(), command=command)
        if cycle == 10:
            reading = replace(reading, sensors={"left_speed": np.nan, "right_speed": np.inf})
        rover.write(command := pilot.step(reading, rover.description))
    assert command.left + command.right > 0.5


@pytest.mark.slow
def test_it_refuses_a_line_camera():
    with pytest.raises(LobulaError, match="line camera"):
        list(islice(run_offline(Pilot(Genome.load("rover")), open_device("sim://khepera")), 2))


@pytest.mark.slow
def test_a_seed_gives_its_own_room_and_a_room_file_its_wallpaper(tmp_path):
    first, again, other = (open_device(f"sim://rover?seed={n}").read().image for n in (1, 1, 2))
    assert first.shape == (120, 160, 3)
    assert np.array_equal(first, again)
    assert not np.array_equal(first, other)
    (room := tmp_path / "room.toml").write_text(
        "version = 1\noutline = [[0, 0], [3, 0], [3, 3], [0, 3]]\n"
        "[stripes]\nnarrowest = 0.2\nwidest = 0.3\n"
    )
    wall = open_device(f"sim://rover?seed=1&room={room}").read().image[20:50].astype(float)
    assert wall.std(axis=1).mean() > 8 * wall.std(axis=0).mean()
