import csv
import json

import numpy as np
import pytest

from lobula.app.main import run
from lobula.controllers.tracking.blob_tracker import vivid_box
from lobula.controllers.tracking.targets import parse_wanted
from lobula.controllers.tracking.tracker import Tracker
from lobula.drivers.device import Command
from lobula.drivers.registry import open_device
from tests.support import write_video


def lobula(capsys, *arguments):
    assert run([*map(str, arguments), "--json"]) == 0, capsys.readouterr().err
    return json.loads(capsys.readouterr().out)


@pytest.mark.parametrize("by_colour", [False, True])
def test_a_tracker_knows_that_it_has_lost_the_target_and_finds_it_elsewhere(by_colour):
    device = open_device("sim://gimbal?seed=1")
    tracker = Tracker(None, device.read().image, by_colour)

    def misses_px(steps):
        for _ in range(steps):
            box = tracker.update(device.read().image).box
        return box and np.hypot(*(box.middle - (240, 180) - 480 * device.gimbals.offsets()[0]))

    assert misses_px(10) < 5
    device.cue("Hide or show the ball")
    assert misses_px(6) is None
    assert all(misses_px(1) is None for _ in range(10))
    device.new_trial()
    assert misses_px(6) < 8
    device.write(Command(pan=0.3))
    assert misses_px(50) is None


def test_a_report_has_every_frame_and_an_empty_box_while_lost(tmp_path, capsys):
    device, images = open_device("sim://gimbal?seed=1"), []
    for _ in range(2):
        images += [device.read().image for _ in range(8)]
        device.cue("Hide or show the ball")
    box = ",".join(map(str, vivid_box(images[0])))
    lobula(
        capsys,
        "track",
        write_video(tmp_path / "ball.mp4", images),
        "--box",
        box,
        "--report",
        tmp_path / "boxes.csv",
    )
    rows = list(csv.DictReader((tmp_path / "boxes.csv").read_text().splitlines()))
    assert (len(rows), bool(rows[7]["w"]), rows[15]["w"]) == (16, True, "")


def test_a_box_may_be_typed_in_several_ways():
    assert (
        parse_wanted("1,2,30,40") == parse_wanted("(1, 2, 30.0, 40)") == parse_wanted("1\t2;30 40")
    )
