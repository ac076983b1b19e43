import json

from lobula.app.main import run
from tests.genomes import random_genome, recipe_with


def test_a_second_export_replaces_the_pilot_and_keeps_the_users_sketch(tmp_path):
    assert run(["chip", "khepera", "--sketch", str(tmp_path)]) == 0
    sketch, pilot = (tmp_path / "lobula_pilot" / name for name in ("lobula_pilot.ino", "pilot.c"))
    assert "#define FLIES 0" in pilot.read_text()
    sketch.write_text(mine := sketch.read_text().replace("EXPOSURE_US = 2000", "EXPOSURE_US = 900"))
    assert run(["chip", "blimp", "--sketch", str(tmp_path)]) == 0
    assert "#define FLIES 1" in pilot.read_text()
    assert sketch.read_text() == mine


def test_a_pilot_that_is_too_large_gets_no_sketch_but_its_c_file(tmp_path, capsys):
    random_genome(recipe=recipe_with(network={"neurons": 20})).save(genome := tmp_path / "g.json")
    line = ["chip", str(genome), "--out", str(source := tmp_path / "pilot.c")]
    assert run([*line, "--sketch", str(tmp_path / "book")]) == 1
    assert "too large for an Uno or Nano: it needs up to" in capsys.readouterr().err
    assert not source.exists()
    assert not (tmp_path / "book").exists()
    assert run([*line, "--json"]) == 0
    assert json.loads(capsys.readouterr().out)["fits_an_uno"] is False
    assert "#define NEURONS 20" in source.read_text()
