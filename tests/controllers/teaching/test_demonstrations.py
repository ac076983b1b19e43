import json

import mcap.writer
import numpy as np
import pytest

from lobula.app.main import run
from lobula.controllers.progress import unwatched
from lobula.controllers.teaching.method.actions import Actions
from lobula.controllers.teaching.method.demonstration import Demonstration, at_one_limit
from lobula.controllers.teaching.service import learning
from lobula.controllers.teaching.store.demonstrations import (
    Trim,
    read_demonstration,
)
from lobula.controllers.teaching.store.skills import load_skill
from lobula.drivers.device import STOP, Command
from lobula.drivers.errors import LobulaError
from tests.demonstrations import learned, recording
from tests.support import AHEAD


def test_a_slow_robots_commands_become_the_same_actions():
    commands = np.repeat([(0, 0), (0.6, 0.6), (0.4, 0.8), (0.5, -0.5)], 10, axis=0)
    assert (
        Actions.of(commands).names
        == Actions.of(commands / 10).names
        == ("Stop", "Spin right", "Left", "Forward")
    )


def test_gaps_between_taps_are_no_stops_but_a_wait_is(tmp_path):
    path = recording(tmp_path / "a.mcap", ([STOP] * 5 + [AHEAD] * 2) * 3 + [STOP] * 15 + [AHEAD])
    assert read_demonstration(path)[0].commands.any(axis=1).tolist() == [1] * 6 + [0] * 15 + [1]


def test_a_picture_is_paired_with_the_command_after_it_and_trims_hold(tmp_path):
    path = recording(tmp_path / "a.mcap", [STOP] * 10 + [AHEAD] * 10 + [Command(0, 1)] * 10)
    assert read_demonstration(path)[0].commands[:, 0].tolist() == [0.5] * 10 + [0] * 10
    Trim(start_s=1.5, end_s=2.2).save(path)
    assert len(read_demonstration(path)[0]) == 7


@pytest.mark.parametrize(
    ("commands", "missing", "cause"),
    [
        ([AHEAD], (), "a.mcap is empty"),
        ([STOP] * 20, (), "never moves"),
        ([AHEAD] * 20, (), "only one action, forward, in a.mcap"),
        ([AHEAD] * 30, range(10, 20), "a.mcap has no pictures after 0.9 s"),
        ([AHEAD] * 30, range(10, 30), "a.mcap has no pictures after 0.9 s"),
    ],
)
def test_a_bad_demonstration_is_named(tmp_path, workspace, commands, missing, cause):
    recording(tmp_path / "a.mcap", commands, missing)
    with pytest.raises(LobulaError, match=cause):
        learned(tmp_path, workspace)


@pytest.mark.parametrize("command", [["evaluate"], ["learn", "--out", "x.skill"]])
def test_an_unreadable_recording_is_named(tmp_path, monkeypatch, capsys, command):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "a.mcap").mkdir()
    assert run(["teach", *command, "."]) == 1
    assert "a.mcap cannot be played" in capsys.readouterr().err


def test_an_evaluation_sets_the_skill_beside_two_simple_guesses(tmp_path, capsys):
    recording(tmp_path / "a.mcap", [Command(0, 1)] * 10 + [AHEAD] * 30)
    assert run(["teach", "evaluate", str(tmp_path), "--no-generate", "--json"]) == 0
    shares = json.loads(capsys.readouterr().out)
    assert list(shares) == ["skill", "commonest_action", "nearest_thumbnail", "steering_explained"]
    assert shares["commonest_action"] == 1


def test_a_recording_is_no_skill(tmp_path):
    with pytest.raises(LobulaError, match="is a recording, not a skill"):
        load_skill(recording(tmp_path / "a.mcap", [AHEAD]))


def test_other_recordings_are_left_out_and_a_missing_model_is_named(tmp_path, workspace):
    recording(tmp_path / "drive.mcap", [Command(0, 1)] * 10 + [AHEAD] * 10)
    recording(tmp_path / "parked.mcap", [STOP] * 10)
    with (tmp_path / "foreign.mcap").open("wb") as file:
        (writer := mcap.writer.Writer(file)).start()
        writer.finish()
    skill, (foreign, parked, lacks) = learning.learn(tmp_path, True, workspace, unwatched)
    assert "foreign.mcap cannot be played: it was not recorded by Lobula" in foreign
    assert "parked.mcap the robot never moves" in parked
    assert "filters alone" in lacks
    assert len(skill.senses) == 3


def test_demonstrations_under_different_limits_keep_their_own_speeds():
    drives = [Demonstration("", None, np.array([[1, 0.5]]), None, limit) for limit in (0.2, 0.4)]
    slow, fast = at_one_limit(drives)
    assert (slow.speed_limit, fast.speed_limit) == (0.4, 0.4)
    assert (slow.commands.tolist(), fast.commands.tolist()) == ([[0.5, 0.25]], [[1, 0.5]])
