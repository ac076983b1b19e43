from urllib.parse import quote

import numpy as np
import PIL.Image
import pytest
from hypothesis import given
from hypothesis import strategies as st

from lobula.drivers.bodies import BODIES
from lobula.drivers.errors import LobulaError
from lobula.drivers.kernels.lanes import LANES
from lobula.drivers.registry import open_device
from lobula.drivers.sim.line_camera.fleet import advance, new_fleet, photograph, pixel_rays
from lobula.drivers.sim.line_camera.floor_plan import FloorPlan
from lobula.drivers.variation import Conditions, Variation
from tests.support import ROOT

EXAMPLE = ROOT / "docs" / "examples" / "room.toml"
KHEPERA = BODIES["khepera"]
SQUARE = "version = 1\noutline = [[0, 0], [1, 0], [1, 1], [0, 1]]\n"


@pytest.mark.parametrize("robot", ["khepera", "blimp"])
def test_no_robot_leaves_the_floor_or_enters_an_obstacle(robot):
    scale = {"khepera": 1, "blimp": 10}[robot]
    outline, box = (scale * each for each in FloorPlan.load(EXAMPLE).polygons)
    plan = FloorPlan(version=1, outline=outline.tolist(), obstacles=[box.tolist()])
    fleet = new_fleet(BODIES[robot], rng := np.random.default_rng(0), plan)
    robots, touches = fleet.robots, 0
    for step in range(2000):
        if step % 30 == 0:
            robots["left"], robots["right"] = rng.uniform(-0.5, 1, (2, LANES))
        advance(fleet)
        x, y = robots["x_m"] / scale, robots["y_m"] / scale
        assert ((x > 0) & (y > 0) & (((x < 1.2) & (y < 0.5)) | ((x < 0.6) & (y < 0.9)))).all()
        assert (np.maximum(abs(x - 0.3), abs(y - 0.3)) > 0.06).all()
        assert step or not robots["contact"].any()
        touches += robots["contact"].sum()
    assert touches > 100


def test_a_texture_is_seen_and_outlives_its_image(tmp_path):
    PIL.Image.fromarray(np.array([[100] * 5 + [180] * 5] * 3, np.uint8)).save(tmp_path / "wall.png")
    (path := tmp_path / "a & b+c.toml").write_text(
        SQUARE + '[texture]\nimage = "wall.png"\nwidth = 0.1'
    )
    device = open_device(f"sim://khepera?seed=1&room={quote(str(path))}")
    assert abs(abs(device.read().image - 140.0) - 40).max() <= 10
    assert set(device.scene().stripes[:, 4]) == {100, 180}
    assert len(device.scene().stripes) == pytest.approx(80, abs=5)
    stored = FloorPlan.load(path).model_dump(mode="json")
    assert FloorPlan.checked(stored, "stored").texture.levels == (100,) * 5 + (180,) * 5


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (SQUARE.replace("[1, 0], [1, 1]", "[1, 1], [1, 0]"), "outline: two walls cross"),
        ("version = 1\noutline = [[0, 0], [1, 0], [2, 0]]", "encloses nothing"),
        ("version = 1\noutline = [[0, 0], [0, 0], [0, 0]]", "encloses nothing"),
        (SQUARE.replace("[1, 1]", "[1]"), r"outline\[2\]"),
        (SQUARE + "obstacles = [[[2, 2], [3, 2], [3, 3]]]", r"obstacles\[0\]: it is outside"),
        (SQUARE + "[stripes]\nnarrowest = 0.2\nwidest = 0.1", "narrowest exceeds widest"),
        (SQUARE + '[texture]\nimage = "none.png"\nwidth = 1', "none.png cannot be read"),
        (SQUARE.replace("[1,", "[600,"), "in metres"),
        (SQUARE.replace("[1,", "[0.06,"), "too tight"),
        (SQUARE.replace("= 1", "= 2"), "newer Lobula"),
    ],
)
def test_a_bad_room_names_its_fault(tmp_path, text, cause):
    (path := tmp_path / "room.toml").write_text(text)
    with pytest.raises(LobulaError, match=cause):
        open_device(f"sim://khepera?room={path}")


def test_a_closed_outline_and_either_direction_give_the_same_room():
    corners = [(0, 0), (1, 0), (1, 1), (0, 1)]
    for outline in ([*corners, corners[0]], corners[::-1]):
        fleet = new_fleet(KHEPERA, np.random.default_rng(0), FloorPlan(version=1, outline=outline))
        assert fleet.rooms.walls[:, 4].tolist() == [1] * 4
        assert abs(fleet.robots["x_m"] - 0.5).max() < 0.26


@given(st.integers(0, 999))
def test_a_varied_room_always_holds_its_starts(seed):
    fleet = new_fleet(KHEPERA, np.random.default_rng(seed), variation=Variation(room=0.3))
    advance(fleet)
    assert not fleet.robots["contact"].any()
    assert fleet.rooms.walls[:, 4].tolist() != pytest.approx([0.6, 0.4] * 2)


def test_conditions_dim_the_view_and_delay_and_skew_the_motors():
    fleet = new_fleet(KHEPERA, np.random.default_rng(0))
    fleet = fleet._replace(conditions=Conditions(1.0, 1.0, 0.5, 0.0, 0.5, 0.25, 0.75))
    photograph(fleet, pixel_rays(KHEPERA), False, pixels := np.empty((64, LANES), np.float32))
    assert set(pixels.ravel()) == {25, 122}
    fleet.robots["left"] = fleet.robots["right"] = 1
    for obeyed in (0.25, 1):
        advance(fleet)
        assert fleet.robots["left_speed"] == pytest.approx(0.08 * 0.5 * 1.25 * obeyed)
        assert fleet.robots["right_speed"] == pytest.approx(0.08 * 0.5 * 0.75 * obeyed)
