"""A workspace of release 0.3.0, with every kind of stored file. It is never made again."""

import shutil
from pathlib import Path

import pytest
from PySide6.QtCore import QSettings

from lobula.app.recent_work import RecentWork
from lobula.controllers.devices.address_book import AddressBook
from lobula.controllers.gimbal.store.policies import PolicyStore, RigIdentity, read_policy
from lobula.controllers.teaching.method.action_selection import ActionSelector
from lobula.controllers.teaching.method.extractors import thumbnail
from lobula.controllers.teaching.store.skills import load_skill
from lobula.controllers.walkway.store.classes import WALKWAY, ClassStore
from lobula.controllers.walkway.store.collection import Collection
from lobula.controllers.walkway.store.label import read_label
from lobula.controllers.walkway.store.models import open_model, saved_models
from lobula.controllers.walkway.store.results import last_results
from lobula.controllers.workspace.places import Place
from lobula.drivers.address import Address
from lobula.drivers.sim.line_camera.floor_plan import FloorPlan
from tests.alarms import stored_alarms
from tests.genomes import history
from tests.photos import path_mask, path_photo

PASSING = {Place.LOG, Place.OLD_LOG, Place.SECRETS_LOCK, Place.LIVE}


@pytest.fixture
def folder(workspace):
    shutil.unpack_archive(Path(__file__).with_name("release-0.3.0.zip"), workspace.folder)
    return workspace.folder


def test_it_has_every_place_that_keeps_work(folder):
    assert [place for place in set(Place) - PASSING if not (folder / place).exists()] == []


def test_runs_rooms_alarms_secrets_and_recent_work_open(workspace, folder):
    assert (len(history(workspace, 1)), len(stored_alarms(workspace))) == (2, 1)
    assert FloorPlan.from_json(folder / "rooms" / "the drawn room.json").obstacles
    book = AddressBook(workspace)
    assert "hunter2" in book.whole(Address.parse(book.address_named("Gate"))).with_password()
    settings = QSettings(str(folder / Place.WINDOW), QSettings.Format.IniFormat)
    assert RecentWork(settings, ["Evolve"]).by_task["Evolve"][0].key == "1"


def test_classes_labels_models_and_results_open(workspace, folder):
    bench = ClassStore(workspace).read().named("Bänke")
    frames = Collection(workspace, *folder.glob("walkway/photos/*/lane"))
    label = frames.label(frames.names[0])
    assert (label.mask([WALKWAY]) == path_mask(size=(48, 64))).all()
    assert (label.mask([bench.id]).sum(), label.action) == (64, "straight")
    assert read_label(*folder.glob("walkway/refused/*/*.png"), "refused").action == "left"
    segmenter, steering = map(open_model, saved_models(workspace))
    assert segmenter.table.names[1:] == ("walkway", "Bänke")
    assert segmenter.mask(path_photo())[path_mask()].mean() > 0.8
    assert steering.action(path_mask(0.5, (64, 64))) == "right"
    results = last_results(workspace)
    assert results.evaluation.worst[0].picture.shape == (48, 64, 3)
    assert (results.folders, results.curve[0].step) == ((Path("lane"),), 25)


def test_policies_skills_and_routes_open(workspace, folder):
    rig = read_policy(*folder.glob("gimbal/*/history.onnx")).facts.rig
    learning = PolicyStore(workspace, RigIdentity(rig)).learning("history")
    assert (learning.policy.facts.episodes, len(learning.curve)) == (1, 1)
    skill = load_skill(folder / "teaching/tasks/Hall again/task.skill")
    assert (skill.version, skill.layers) == (2, {3, 9})
    assert ActionSelector(skill).decide(thumbnail(path_photo())).recollection
    route = load_skill(folder / "teaching/tasks/Park/task.skill")
    assert (route.frames[-1], route.preview(0).shape[1]) == (28, 240)
