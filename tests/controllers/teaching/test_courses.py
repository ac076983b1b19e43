import math

import pytest

from lobula.controllers.progress import unwatched
from lobula.controllers.teaching.service import simulated
from lobula.controllers.teaching.store.demonstrations import (
    read_demonstration,
)
from lobula.drivers.address import Address
from lobula.drivers.device import STOP, Command
from lobula.drivers.registry import open_device


@pytest.mark.parametrize("uri", ["sim://stripes", "sim://stripes?seed=4"])
def test_the_teacher_goes_on_from_the_demonstrations_that_are_there(tmp_path, workspace, uri):
    (first,) = simulated.demonstrate(Address.parse(uri), 1, 0, tmp_path, workspace, unwatched)
    (second,) = simulated.demonstrate(Address.parse(uri), 1, 0, tmp_path, workspace, unwatched)
    first.rename(first := tmp_path / "kept.mcap")
    (third,) = simulated.demonstrate(Address.parse(uri), 1, 0, tmp_path, workspace, unwatched)
    assert (second.name, third.name) == ("teacher 2.mcap", "teacher 3.mcap")
    assert (
        len({read_demonstration(each)[0].commands.tobytes() for each in (first, second, third)})
        == 3
    )


def test_the_open_door_is_hidden_by_its_wall():
    door, blue_shares = open_device("sim://door?seed=1"), []
    while door.rover.x_m < 2.9:
        door.write(door.teach())
        red, _, blue = door.read().image.T.astype(float)
        blue_shares.append((blue > 1.5 * red + 10).mean())
    assert max(blue_shares) > 0.2
    assert max(blue_shares[-3:]) < 0.001


def test_a_robot_that_does_not_wait_hits_the_door():
    door = open_device("sim://door?seed=1")
    while not (door.is_over or door.has_touched):
        door.write(command if (command := door.teach()) != STOP else Command(1, 1))
        door.read()
    assert (door.has_touched, door.has_arrived) == (True, False)


@pytest.mark.parametrize("task", ["line", "stripes", "crossing"])
def test_a_simple_task_tells_its_teacher_from_a_robot_that_does_not_look(task):
    def arrives(drive):
        course = open_device(f"sim://{task}?seed=1")
        while not course.is_over:
            course.read()
            course.write(drive(course))
        assert course.rover.steps == course.most_steps
        return course.has_arrived

    drivers = (lambda course: course.teach(), lambda _: STOP, lambda _: Command(0.6, 0.6))
    assert list(map(arrives, drivers)) == [True, False, False]


def test_the_door_marks_where_its_teacher_stops():
    door, stops = open_device("sim://door?seed=1"), set()
    while not door.is_over:
        door.write(command := door.teach())
        for word, *place_m, radius_m in door.scene().marks if command == STOP else ():
            stops |= {word} if math.dist(door.place_m, place_m) < radius_m else set()
        door.read()
    assert stops == {"Stop", "Goal"}
