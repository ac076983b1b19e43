"""No output of any command replaces an input, the database or a file of the user's."""

import shutil
from pathlib import Path
from typing import get_args, get_type_hints

import numpy as np
import PIL.Image
import pytest
import typer.main

from lobula.app.main import command_line, run
from lobula.controllers.networks.export import to_onnx
from lobula.controllers.walkway.store.mask_files import png_of
from lobula.resources import GIMBAL_POLICY
from tests.genomes import random_genome, recipe_file
from tests.photos import path_mask
from tests.support import striped_image

DATABASE = "workspace/lobula.sqlite"

# For each option that names a file to write: the rest of its line, and one of its inputs.
FILES = {
    "alarms --out": ("", None),
    "chip --out": ("g.json", "g.json"),
    "drive --record": (
        "demos/teacher_1.mcap --left 0 --right 0 --seconds 1",
        "demos/teacher_1.mcap",
    ),
    "evaluate --trace": ("g.json --trials 1 --seconds 1", "g.json"),
    "evolve --out": ("sim://khepera --recipe mine.toml --generations 1", "mine.toml"),
    "export --out": ("1", None),
    "gimbal compare --report": ("policy.onnx sim://gimbal --trials 1", "policy.onnx"),
    "gimbal learn --out": ("sim://gimbal --episodes 0 --transitions t.npz", "t.npz"),
    "gimbal learn --transitions": ("sim://gimbal --episodes 1 --out new.onnx", None),
    "pilot --record": ("g.json sim://khepera --seconds 1", "g.json"),
    "pilot --spikes": ("g.json sim://khepera --seconds 1", "g.json"),
    "recipe --out": ("mine.toml", "mine.toml"),
    "record --out": ("demos/teacher_1.mcap --seconds 1", "demos/teacher_1.mcap"),
    "teach learn --out": ("demos", "demos/teacher_1.mcap"),
    "teach run --decisions": ("a.skill demos/teacher_1.mcap", "demos/teacher_1.mcap"),
    "teach run --report": ("a.skill sim://door", "a.skill"),
    "track --report": ("set/images --box 8,8,20,20", "set/images/000000.png"),
    "walkway click --out": ("set/images/000000.png --on 1,1", "set/images/000000.png"),
    "walkway follow --record": ("grey sim://park --seconds 1", None),
    "walkway steer --report": ("steer.onnx set/masks", "set/masks/000000.png"),
    "walkway train --out": ("set --light", "set/masks/000000.png"),
    "walkway train-steering --out": ("sorted", "sorted/left/0.png"),
    "walkway suggest --out": ("set/images/000000.png", "set/images/000000.png"),
    "watch --report": ("set/images --learn-frames 10", "set/images/000000.png"),
}
# For each that names a folder: the rest of its line, and a name that it would write there.
FOLDERS = {
    "alarms --clips": ("", None),
    "chip --sketch": ("g.json", "lobula_pilot/lobula_pilot.ino"),
    "rover --out": ("", "lobula_rover.py"),
    "sketch --out": ("", "lobula_robot/lobula_robot.ino"),
    "teach demonstrate --out": ("sim://door --episodes 1", None),
    "teach generate --out": ("demos", "temporal.json"),
    "teach import --out": ("tub", None),
    "track --stills": ("set/images --box 8,8,20,20", "stills.csv"),
    "walkway export --out": ("set/images", "classes.txt"),
    "walkway propagate --out": ("set/images --mask set/masks/000000.png", "000011.png"),
    "walkway render --out": ("--frames 1", "masks/000000.png"),
    "walkway segment --out": ("grey set/images", "000011.png"),
    "watch --masks": ("set/images --learn-frames 10", "000011.png"),
}
NO_OUTPUTS = {"--workspace", "--steering", "--mask", "--from", "--detector"}


@pytest.fixture(scope="module")
def belongings(tmp_path_factory):
    folder = tmp_path_factory.mktemp("belongings")
    for number in range(12):
        for name, content in (
            (f"set/masks/{number:06}.png", png_of(path_mask(number)[:48, :64].copy())),
            *(
                (f"sorted/{each}/{number}.png", png_of(path_mask(0)))
                for each in ("left", "right", "straight")
            ),
        ):
            (folder / name).parent.mkdir(parents=True, exist_ok=True)
            (folder / name).write_bytes(content)
        (folder / "set/images").mkdir(exist_ok=True)
        PIL.Image.fromarray(striped_image()).save(folder / f"set/images/{number:06}.png")
    random_genome().save(folder / "g.json")
    recipe_file(folder, "version", "# Mine\nversion")
    shutil.copy(GIMBAL_POLICY, folder / "policy.onnx")
    np.savez(folder / "t.npz", version=1)
    weights = np.zeros((64 * 64, 3), np.float32)
    steering = to_onnx(
        lambda graph, x: graph.reshape(x, 1, -1) @ weights, (1, 1, 64, 64), (1, 3), {}
    )
    (folder / "steer.onnx").write_bytes(steering)
    with pytest.MonkeyPatch.context() as patch:
        patch.chdir(folder)
        for line in (
            "evolve sim://khepera --recipe paper --generations 1",
            "teach demonstrate sim://door --episodes 1 --out demos",
            "teach learn demos --out a.skill --no-pretrained",
        ):
            assert run([*line.split(), "--workspace", "workspace"]) == 0
    (folder / "demos/teacher 1.mcap").rename(folder / "demos/teacher_1.mcap")
    return folder


@pytest.fixture(autouse=True)
def _among_belongings(belongings, tmp_path, monkeypatch):
    shutil.copytree(belongings, tmp_path, dirs_exist_ok=True)
    monkeypatch.chdir(tmp_path)


def contents():
    """But for the log and SQLite's side files, which any command may change."""
    files = (each for each in Path().rglob("*") if each.is_file())
    passing = (".log", "-wal", "-shm")
    return {each: each.read_bytes() for each in files if not each.name.endswith(passing)}


@pytest.fixture
def refused(capsys):
    def check(line, named):
        before = contents()
        capsys.readouterr()
        assert run(line.split()) == 1
        [message] = capsys.readouterr().err.splitlines()  # no progress: the work has not begun
        assert named in message
        assert contents() == before
        return message

    return check


def path_options(command, words=()):
    for name, each in getattr(command, "commands", {}).items():
        yield from path_options(each, (*words, name))
    hints = get_type_hints(command.callback) if command.callback else {}
    for parameter in command.params:
        hint = hints[parameter.name]
        if Path in (hint, *get_args(hint)) and parameter.opts[0].startswith("--"):
            yield " ".join((*words, parameter.opts[0]))


def test_every_option_that_takes_a_path_is_covered_here():
    options = path_options(typer.main.get_command(command_line()))
    assert {each for each in options if each.split()[-1] not in NO_OUTPUTS} == {*FILES, *FOLDERS}


@pytest.mark.parametrize("option", FILES)
def test_a_file_replaces_no_input_database_or_foreign_file(option, refused):
    rest, an_input = FILES[option]
    foreign = [f"notes.{suffix}" for suffix in ("json", "csv", "png", "mcap")]
    for name in foreign:
        Path(name).write_text('{"version": 1, "mine": true}\n')
    for target in filter(None, (an_input, DATABASE, f"{DATABASE}-wal", *foreign)):
        refused(f"{option} {target} {rest}", target)


@pytest.mark.parametrize("option", FOLDERS)
def test_a_folder_replaces_no_foreign_file_and_stays_out_of_the_workspace(option, refused):
    rest, name = FOLDERS[option]
    for target in ("g.json", DATABASE, "workspace/walkway/labels", "workspace/lobula.old.log"):
        refused(f"{option} {target} {rest}", target)
    if name:
        (path := Path("mine", name)).parent.mkdir(parents=True)
        path.write_text("mine")
        refused(f"{option} mine {rest}", "mine")


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("walkway segment grey set/images --out set/images", "000000.png is an input"),
        ("walkway segment grey set/images --out set/masks", "is no computed mask"),
        ("watch set/images --masks set/images", "set/images is an input"),
        ("watch set/images --masks set/masks", "is no mask of intruders"),
        ("watch set/images --masks m --report m", "m is wanted for two"),
        ("watch set/images --masks m --report m/000003.png", "wanted for two"),
        ("track set/images --stills s --report s/stills.csv", "wanted for two"),
        ("track set/images --stills set", "holds files already"),
        ("gimbal learn sim://gimbal --out a --transitions ./a", "wanted for two"),
        ("walkway train set --out policy.onnx", "is no segmenter"),
        ("walkway train set --out steer.onnx", "is no segmenter"),
        ("walkway train-steering sorted --out policy.onnx", "is no steering classifier"),
        ("gimbal learn sim://gimbal --out steer.onnx", "is no gimbal policy"),
        ("teach learn demos --out g.json", "is no skill"),
        ("export 1 --out a.skill.json --workspace workspace", "is no genome"),
        ("evaluate g.json --trace new/lobula.sqlite --workspace new", "workspace keeps"),
        ("recipe paper --out mine.toml", "is no unchanged copy"),
    ],
)
def test_the_cause_is_named(line, cause, refused):
    shutil.copy("a.skill", "a.skill.json")
    refused(line, cause)


@pytest.mark.parametrize(
    "line",
    [
        "alarms --out workspace/alarms.csv",
        "chip g.json --out out.c --sketch out",
        "evaluate g.json --trials 1 --seconds 1 --trace out",
        "evolve sim://khepera --recipe paper --generations 1 --out out",
        "export 1 --out out.json",
        "export 1 --out out.csv",
        "export 1 --out out.png",
        "pilot g.json sim://khepera --seconds 1 --spikes out",
        "recipe paper --out out",
        "sketch --out out",
        "teach demonstrate sim://door --episodes 1 --out workspace/teaching/tasks/door",
        "teach learn demos --out demos/out",
        "track set/images --box 8,8,20,20 --report set/images/out.csv",
        "walkway segment grey set/images --out set/images/found",
        "walkway steer steer.onnx set/masks --report out",
        "watch set/images --learn-frames 10 --report workspace/report.csv --masks workspace",
    ],
)
def test_the_same_line_works_twice(line, qapp):
    assert [run(line.split()), run(line.split())] == [0, 0]


def test_masks_beside_their_photos_are_not_taken_for_photos():
    Path("jpegs").mkdir()
    PIL.Image.fromarray(striped_image()).save("jpegs/a.jpg")
    for _ in range(3):
        assert run(["walkway", "segment", "grey", "jpegs", "--out", "jpegs"]) == 0
    assert sorted(each.name for each in Path("jpegs").iterdir()) == ["a.jpg", "a.png"]
