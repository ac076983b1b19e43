import csv
import json

import numpy as np
import pytest

from lobula.app.main import run
from lobula.controllers.evolution.job.pilot import Pilot
from lobula.controllers.evolution.store.genome import Genome
from lobula.drivers.errors import LobulaError


def test_the_exported_spikes_account_for_the_motors_and_follow_from_the_potentials(tmp_path):
    path = tmp_path / "spikes.csv"
    assert run(["pilot", "khepera", "sim://khepera", "--seconds", "2", "--spikes", str(path)]) == 0
    with path.open(newline="") as file:
        headings, *rows = csv.reader(file)
    assert headings[:4] + headings[-1:] == ["t_ms", "left", "right", "spike_1", "potential_8"]
    steps = np.array(rows, float)
    assert steps[:, 0].tolist() == list(range(2000))
    spikes, potentials = steps[:, 3:11], steps[:, 11:]
    assert np.array_equal(spikes[1:], (potentials[1:] > 0.1) & (spikes[:-1] == 0))
    counts = spikes.reshape(20, 100, 8).sum(axis=1)
    np.testing.assert_allclose(steps[::100, 1], ((counts[:, 0] - counts[:, 1]) / 20).clip(-1, 1))


def test_the_spikes_that_led_up_to_a_fault_are_kept(tmp_path, monkeypatch):
    def fail_later(pilot, *arguments, step=Pilot.step):
        if pilot.activity and len(pilot.activity.cycles) == 3:
            raise LobulaError("The link is lost.")
        return step(pilot, *arguments)

    monkeypatch.setattr(Pilot, "step", fail_later)
    assert run(["pilot", "khepera", "sim://khepera", "--spikes", str(path := tmp_path / "a")]) == 1
    assert len(path.read_text().splitlines()) == 301


def test_silencing_ranks_the_forward_neurons_first(capsys):
    assert run(["silence", "khepera", "--trials", "64", "--json"]) == 0
    found = json.loads(capsys.readouterr().out)
    assert len(found["neurons"]) == len(Genome.load("khepera").neurons)
    first, second, *_, last = found["neurons"]
    assert {first["neuron"], second["neuron"]} == {1, 3}
    assert first["crossed_share"] < 0.1 < 0.9 < last["crossed_share"]
    assert first["fitness_lost"] == pytest.approx(found["whole"]["fitness"] - first["fitness"])
