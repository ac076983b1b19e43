import json
from dataclasses import replace

import PIL.Image
import pytest

from lobula.app.main import run
from lobula.controllers.progress import Cancelled, unwatched
from lobula.controllers.teaching.job.driven import SkillJob
from lobula.controllers.teaching.service import learning
from lobula.controllers.teaching.store.demonstrations import read_demonstration
from lobula.controllers.teaching.store.tubs import import_tub
from lobula.drivers.device import Actuator, Description, Reading
from lobula.drivers.errors import LobulaError
from lobula.resources.firmware.lobula_rover import steering_and_throttle
from tests.support import SHARED_DATA, striped_image


def write_tub(tub, count=12, deleted=(), changes=None, start="", line_end="\n"):
    (tub / "images").mkdir(parents=True, exist_ok=True)
    records = [
        {"_index": n, "cam/image_array": f"{n}.jpg", "user/angle": 0.5, "user/throttle": 0.7}
        | (changes or {}).get(n, {})
        for n in range(count)
    ]
    manifest = [[], [], {}, {}, {"paths": ["c.catalog"], "deleted_indexes": deleted}]
    for name, lines in (("c.catalog", records), ("manifest.json", manifest)):
        (tub / name).write_bytes((start + line_end.join(map(json.dumps, lines))).encode())
    for n in range(count):
        PIL.Image.fromarray(striped_image(n)).save(tub / "images" / f"{n}.jpg")
    return tub


def cut_short(path):
    path.write_bytes(path.read_bytes()[:-9])


@pytest.mark.parametrize(("start", "line_end"), [("", "\n"), ("\ufeff", "\r\n")])
@pytest.mark.parametrize("deleted", [[5], ["5"]])
def test_a_tub_is_split_where_records_were_deleted(tmp_path, workspace, start, line_end, deleted):
    tub = write_tub(tmp_path / "tub", deleted=deleted, start=start, line_end=line_end)
    imported = import_tub(tub, tmp_path / "out", workspace, unwatched)
    first, _ = imported.recordings
    assert read_demonstration(first)[0].commands[0] == pytest.approx([0.7, 0.7 / 3])
    assert str(imported) == "11 records imported, 1 left out: 1 deleted."
    (tub / "images").rename(tub / "elsewhere")
    with pytest.raises(LobulaError, match="lacks 11 of its images"):
        import_tub(tub, tmp_path / "out", workspace, unwatched)


@pytest.mark.parametrize("angle", [None, "n/a", float("nan"), True])
def test_a_bad_record_is_a_gap_and_is_named(tmp_path, workspace, angle):
    tub = write_tub(tmp_path / "tub", changes={3: {"user/angle": angle}})
    imported = import_tub(tub, tmp_path / "out", workspace, unwatched)
    assert (len(imported.recordings), imported.records) == (2, 11)
    assert imported.first_damage.startswith("c.catalog, line 4: angle")


def test_every_record_is_accounted_for(tmp_path, capsys):
    changes = {0: {"user/mode": "User "}, 3: {"user/mode": "local"}}
    tub = write_tub(tmp_path / "tub", deleted=[5], changes=changes)
    (tub / "images" / "10.jpg").write_bytes(b"")
    cut_short(tub / "c.catalog")
    assert run(["teach", "import", str(tub), "--out", str(tmp_path / "out")]) == 0
    assert (
        "7 records imported, 5 left out: 1 not in user mode, 1 deleted, 1 damaged or incomplete, "
        "1 without a readable image, 1 in stretches without movement. "
        "The first damage: c.catalog, line 12"
    ) in capsys.readouterr().out


@pytest.mark.parametrize(
    ("damage", "cause"),
    [
        (lambda path: path.write_text(""), "manifest.json has 0 of the 5 lines"),
        (cut_short, "manifest.json, line 5: it is cut short"),
        (lambda path: write_tub(path.parent, deleted="5, 6"), "line 5: deleted_indexes"),
    ],
)
def test_a_bad_manifest_is_named(tmp_path, workspace, damage, cause):
    damage(write_tub(tmp_path / "tub") / "manifest.json")
    with pytest.raises(LobulaError, match=cause):
        import_tub(tmp_path / "tub", tmp_path / "out", workspace, unwatched)


def test_a_second_import_adds_only_the_new_drives(tmp_path, workspace):
    tub, out = write_tub(tmp_path / "tub", 5), tmp_path / "out"
    import_tub(tub, out, workspace, unwatched)
    again = import_tub(tub, out, workspace, unwatched)
    assert str(again) == "0 records imported, 5 left out: 5 imported before."
    assert import_tub(write_tub(tub, deleted=[5]), out, workspace, unwatched).records == 6
    assert sorted(each.name for each in out.iterdir()) == ["tub 1.mcap", "tub 2.mcap"]


def test_an_import_that_ends_halfway_leaves_nothing(tmp_path, workspace):
    def cancel_in_the_second_drive(_progress):
        if (tmp_path / "out" / "tub 1.mcap").exists():
            raise Cancelled

    with pytest.raises(Cancelled):
        import_tub(
            write_tub(tmp_path / "tub", deleted=[5]),
            tmp_path / "out",
            workspace,
            cancel_in_the_second_drive,
        )
    assert not list((tmp_path / "out").iterdir())


def test_an_old_tub_is_read_in_the_order_of_its_numbers(tmp_path, workspace):
    (tub := tmp_path / "tub").mkdir()
    for n in range(5, 15):
        record = {"cam/image_array": f"{n}.jpg", "user/angle": 0, "user/throttle": n / 20}
        (tub / f"record_{n}.json").write_text(json.dumps(record | {"timestamp": None}, indent=1))
        PIL.Image.fromarray(striped_image(n)).save(tub / f"{n}.jpg")
    (tub / "exclude.json").write_text("[5]")
    cut_short(tub / "record_14.json")
    imported = import_tub(tub, tmp_path / "out", workspace, unwatched)
    assert imported.left_out == {"deleted": 1, "damaged or incomplete": 1}
    assert imported.first_damage.startswith("record_14.json")
    throttles = read_demonstration(*imported.recordings)[0].commands[:, 0]
    assert throttles == pytest.approx([0.3, 0.4, 0.5, 0.6])


def test_a_real_old_tub_imports_whole(tmp_path, workspace):
    if not (tub := SHARED_DATA / "formats" / "donkey_tub_v1").exists():
        pytest.skip("The tub is not here.")
    assert import_tub(tub, tmp_path / "out", workspace, unwatched).records == 60


def test_a_car_gets_its_drivers_throttle_but_never_more_than_its_limit(tmp_path, workspace):
    changes = {n: {"user/angle": float(n % 16 > 7), "user/throttle": 0.4} for n in range(64)}
    import_tub(write_tub(tmp_path / "tub", 64, (), changes), tmp_path / "out", workspace, unwatched)
    job = SkillJob(learning.learn(tmp_path / "out", False, workspace, unwatched).skill)
    car = Description("Car", 10, True, frozenset({Actuator.DRIVE}), turns_on_the_spot=False)
    for limit, expected in ((0.3, 0.3), (1, 0.4)):
        job.prepare(limited := replace(car, speed_limit=limit))
        commands = [job.step(Reading(striped_image(n)), limited) for n in range(0, 16, 2)]
        throttles = [limit * steering_and_throttle(each.left, each.right)[1] for each in commands]
        assert throttles == pytest.approx([expected] * 8, abs=0.01)
